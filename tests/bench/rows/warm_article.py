"""A warm gateway reads the article, and then a host whose challenge it has passed before."""

from collections.abc import Iterator
from functools import partial

from bench import peers, warm
from bench.stage import Stage
from bench.table import Figure, Row


def measure(stage: Stage) -> Iterator[Row]:
    article, challenge = stage.lab["article"], stage.lab["challenge"]
    url = stage.url(article["path"])
    cleared = {"url": stage.url(challenge["path"], "site.test", tls=True), "format": "markdown"}
    with warm.ways(stage) as ways, peers.static() as read:
        contenders = warm.contenders(ways, {"url": url, "format": "markdown"}, ["http"])
        ms = stage.race({**contenders, peers.STATIC: partial(read, url)}, article["text"])
        for fetch in ways.values():
            fetch(cleared)
        again_ms = stage.race(warm.contenders(ways, cleared, ["http"]), challenge["text"])

    peer = Figure(peers.STATIC, ms[peers.STATIC])
    for way in ways:
        yield Row(warm.label(stage, "Article", way), ms[way], peer, times_faster=3)
    for way in ways:
        work = warm.label(stage, "Challenged host again, https", way)
        yield Row(work, again_ms[way], floor=Figure("the article", ms[way]), above_floor_ms=10)
