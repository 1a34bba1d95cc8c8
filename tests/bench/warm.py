"""A race between a warm peer and each way of calling a warm abg."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from bench import clients
from bench.clients import Fetch, Json
from bench.peers import Reader
from bench.stage import Contender, Stage
from bench.table import Figure, Row

BROWSER_PAUSE_S = 1.2
"""Lets a pool replace the browser that the last contender used."""


@contextmanager
def ways(stage: Stage) -> Iterator[dict[str, Fetch]]:
    with clients.stdio(stage) as stdio, clients.serve(stage) as service:
        yield {"API": service.api(), "MCP over HTTP": service.mcp(), "MCP on stdio": stdio}


def contenders(ways: Mapping[str, Fetch], request: Json, steps: list[str]) -> dict[str, Contender]:
    """Each must get the page by exactly these steps."""

    def read(fetch: Fetch) -> str:
        result = fetch(request)
        taken = [attempt["provider"] for attempt in result["attempts"]]
        return result["content"] if taken == steps else f"the steps {taken}"

    return {name: partial(read, fetch) for name, fetch in ways.items()}


def label(stage: Stage, work: str, way: str) -> str:
    return f"{work}, warm `{stage.runtimes[-1]}`, {way}"


def with_browser(stage: Stage, page: str, peer: str, read: Reader) -> Iterator[Row]:
    """The rows, without a target, for a page of the lab that `http` has to hand to `browser`."""
    about = stage.lab[page]
    url = stage.url(about["path"])
    with ways(stage) as callers:
        field = contenders(callers, {"url": url}, ["http", "browser"])
        ms = stage.race({**field, peer: partial(read, url)}, about["text"], BROWSER_PAUSE_S)
    floor = Figure("the page's delay", about["delay_ms"])
    for way in callers:
        yield Row(label(stage, page.title(), way), ms[way], Figure(peer, ms[peer]), floor)
