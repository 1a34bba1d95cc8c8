"""The least that a provider can be: it fetches one URL, and leaves the reading to abg."""

import base64
import json
import os
import time

import requests

job = json.loads(os.environ["ABG_JOB"])
config = json.loads(os.environ["ABG_PROVIDER_CONFIG"])
proxy = os.environ["ABG_PROXY"]

answer: dict[str, object]
try:
    response = requests.get(
        job["task"]["fetch"]["url"],
        proxies={"http": proxy, "https": proxy},
        verify=config["ca_file"] or True,
        timeout=max(job["deadline_ms"] / 1000 - time.time(), 0.001),
    )
    answer = {
        "raw": {
            "url": response.url,
            "status": response.status_code,
            "headers": list(response.headers.items()),
            "body_base64": base64.b64encode(response.content).decode(),
        }
    }
except requests.RequestException as error:
    reason = "connection_failed"
    if isinstance(error, requests.Timeout):
        reason = "timed_out"
    elif isinstance(error, requests.exceptions.SSLError):
        reason = "tls_failed"
    answer = {"failure": {"reason": reason, "evidence": type(error).__name__}}

print(json.dumps({"answer": answer}))
