"""One command turns a 100 KB article into markdown."""

from collections.abc import Iterator
from functools import partial

from bench import peers
from bench.engine import BARE, bare_container
from bench.stage import Stage
from bench.table import Figure, Row


def measure(stage: Stage) -> Iterator[Row]:
    article = stage.lab["article"]
    url = stage.url(article["path"])
    contenders = {
        runtime: stage.abg(runtime, "fetch", url, "--format", "markdown")
        for runtime in stage.runtimes
    }
    contenders[peers.STATIC] = stage.one_shot_peer(peers.STATIC, url)
    if "docker" in stage.runtimes:
        contenders[BARE] = partial(bare_container, article["text"])
    ms = stage.race(contenders, article["text"])

    work, peer = "Article, one command", Figure(peers.STATIC, ms[peers.STATIC])
    yield Row(f"{work}, `process`", ms["process"], peer, times_faster=8)
    if "docker" in stage.runtimes:
        floor = Figure(BARE, ms[BARE])
        yield Row(f"{work}, `docker`", ms["docker"], peer, floor, times_faster=2, above_floor_ms=25)
