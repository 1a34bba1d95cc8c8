"""A lasting abg, and the three ways to call one.

The clients use the standard library alone, so that what is timed is abg and not an SDK.
"""

import itertools
import json
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from bench.stage import Stage

Json = dict[str, Any]
Fetch = Callable[[Json], Json]
"""From a request to its result."""

# The benchmark has a network of its own, where the usual port is free.
ADDRESS = "127.0.0.1:8765"
TOKEN = "benchmark"
REVISION = "2026-07-28"
# So that MCP gives the whole page at once, as the API and the peers do.
WHOLE = {"max_chars": 10_000_000}
IDS = itertools.count()


@dataclass(frozen=True)
class Service:
    pid: int

    def api(self) -> Fetch:
        connection = HTTPConnection(ADDRESS)
        return lambda request: json.loads(exchange(connection, "POST", "/v1/fetch", request))

    def send(self, method: str, path: str, body: Json | None = None) -> str:
        return exchange(HTTPConnection(ADDRESS), method, path, body).decode()

    def tool(self, name: str, arguments: Json) -> Json:
        result: Json = json.loads(self.send("POST", f"/v1/tools/{name}", arguments))
        if not result.get("ok"):
            raise SystemExit(f"{name} failed: {result}")
        return result

    def mcp(self) -> Fetch:
        connection = HTTPConnection(ADDRESS)
        headers = {
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": REVISION,
            "Mcp-Method": "tools/call",
            "Mcp-Name": "fetch_page",
        }

        def fetch(request: Json) -> Json:
            events = exchange(connection, "POST", "/mcp", tool_call(request), headers)
            return result(events.partition(b"data:")[2].partition(b"\n")[0])

        return fetch

    def wait_for_pools(self) -> None:
        while True:
            try:
                status = json.loads(self.send("GET", "/api/status"))
                if all(pool["ready"] == pool["pool_size"] for pool in status["providers"].values()):
                    return
                if status["problem"]:
                    raise SystemExit(status["problem"])
            except ConnectionRefusedError:
                if "State:\tZ" in self.status():
                    raise SystemExit("abg serve ended") from None
            time.sleep(0.1)

    def status(self) -> str:
        return Path(f"/proc/{self.pid}/status").read_text()

    def megabytes(self) -> float:
        return int(self.status().partition("VmRSS:")[2].split()[0]) * 1024 / 1e6


def lasting(stage: Stage, *arguments: str) -> "subprocess.Popen[bytes]":
    """On the strongest runtime, and with no memory of hosts, so that each request climbs."""
    settings = {"ABG_HOST_MEMORY_S": "0", "ABG_LOG": "warn"}
    return subprocess.Popen(
        [stage.programs / "abg", *arguments],
        env={**stage.environment(stage.runtimes[-1]), **settings},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )


@contextmanager
def serve(stage: Stage) -> Iterator[Service]:
    with lasting(stage, "serve", "--admin-token", TOKEN) as process:
        try:
            service = Service(process.pid)
            service.wait_for_pools()
            yield service
        finally:
            process.terminate()


@contextmanager
def stdio(stage: Stage) -> Iterator[Fetch]:
    """`abg mcp` by itself, with pools of its own."""
    with lasting(stage, "mcp") as process:

        def fetch(request: Json) -> Json:
            assert process.stdin and process.stdout
            process.stdin.write(json.dumps(tool_call(request)).encode() + b"\n")
            process.stdin.flush()
            return result(process.stdout.readline())

        yield fetch


def exchange(
    connection: HTTPConnection,
    method: str,
    path: str,
    body: Json | None,
    headers: Mapping[str, str] | None = None,
) -> bytes:
    usual = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    data = json.dumps(body).encode() if body else None
    connection.request(method, path, data, {**usual, **(headers or {})})
    response = connection.getresponse()
    if response.status >= 400:
        raise SystemExit(f"{method} {path} failed: {response.read()!r}")
    return response.read()


def tool_call(request: Json) -> Json:
    meta = {
        "io.modelcontextprotocol/protocolVersion": REVISION,
        "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"name": "fetch_page", "arguments": {**request, **WHOLE}, "_meta": meta}
    return {"jsonrpc": "2.0", "id": next(IDS), "method": "tools/call", "params": params}


def result(message: bytes) -> Json:
    return json.loads(message)["result"]["structuredContent"]
