"""One command reads an app that renders from a slow fetch, with no hint of what to wait for."""

from collections.abc import Iterator

from bench import peers
from bench.stage import Stage
from bench.table import Figure, Row

TIMES_FASTER = {"process": 2, "docker": 1.5}


def measure(stage: Stage) -> Iterator[Row]:
    # The page is plain HTTP, and the peer is not made to install the lab's root either.
    stage = stage.with_settings(ABG_CA_FILE=None)
    app = stage.lab["app"]
    url = stage.url(app["path"])
    contenders = {runtime: stage.abg(runtime, "fetch", url) for runtime in stage.runtimes}
    contenders[peers.RENDERING] = stage.one_shot_peer(peers.RENDERING, url)
    ms = stage.race(contenders, app["text"])

    peer = Figure(peers.RENDERING, ms[peers.RENDERING])
    floor = Figure("the page's delay", app["delay_ms"])
    for runtime in stage.runtimes:
        work = f"App, one command, `{runtime}`"
        yield Row(work, ms[runtime], peer, floor, times_faster=TIMES_FASTER[runtime])
