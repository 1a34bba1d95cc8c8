"""The floor under the docker runtime: a container that does nothing but print."""

import json
import os
import socket
from http.client import HTTPConnection, HTTPResponse

BARE = "bare container"


class Engine(HTTPConnection):
    """The API itself, because the `docker` command's own start would raise the floor."""

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        address = os.environ.get("DOCKER_HOST", "unix:///var/run/docker.sock")
        self.sock.connect(address.removeprefix("unix://"))


def post(path: str, body: object = None) -> HTTPResponse:
    engine = Engine("docker")
    payload = None if body is None else json.dumps(body)
    engine.request("POST", path, payload, {"Content-Type": "application/json"})
    response = engine.getresponse()
    if response.status >= 400:
        raise RuntimeError(response.read().decode())
    return response


def create(text: str) -> str:
    """A container with no network, as a step has, but no limits or mounts. Gives its path."""
    specification = {
        "Image": f"abg-provider-http:{os.environ.get('ABG_IMAGE_TAG', 'latest')}",
        "Entrypoint": ["/bin/echo", text],
        "NetworkDisabled": True,
        "HostConfig": {"NetworkMode": "none", "AutoRemove": True, "LogConfig": {"Type": "none"}},
    }
    return f"/containers/{json.load(post('/containers/create', specification))['Id']}"


def bare_life(text: str) -> str:
    """From creation until the container is gone."""
    container = create(text)
    with post(f"{container}/wait?condition=removed") as removal:
        printed = first_output(container)
        removal.read()
    return printed


def bare_container(text: str) -> str:
    """From creation to first output."""
    return first_output(create(text))


def first_output(container: str) -> str:
    with post(f"{container}/attach?stream=1&stdout=1") as stdout:
        post(f"{container}/start").close()
        length = int.from_bytes(stdout.read(8)[4:])
        return stdout.read(length).decode()
