"""Each format, kind of document, provider and interface, on 100 KB and on 1 MB."""

from collections.abc import Iterator
from functools import partial

from bench import catalogue, growth, peers, warm
from bench.catalogue import ITEMS, LAST_WORDS, TITLE, Catalogue
from bench.clients import Fetch, Json
from bench.stage import Stage
from bench.table import Growth

MARKDOWN = {"format": "markdown"}
PART = {"max_chars": 28_000}
STEALTH_PAUSE_S = 2.5
"""Lets a pool replace a full Chromium."""


def measure(stage: Stage) -> Iterator[Growth]:
    with catalogue.serve(stage) as site:
        yield from one_command(site)
        with warm.ways(site.stage) as ways:
            yield from lasting(site, ways)


def one_command(site: Catalogue) -> Iterator[Growth]:
    def ours(runtime: str, items: int) -> str:
        return site.stage.abg(runtime, "fetch", site.url(items), "--format", "markdown")()

    def theirs(items: int) -> str:
        return site.stage.one_shot_peer(peers.STATIC, site.url(items))()

    for runtime in site.stage.runtimes:
        work, peer = f"`markdown`, one command, `{runtime}`", (peers.STATIC, theirs)
        yield growth.measure(site.stage, ITEMS, work, partial(ours, runtime), LAST_WORDS, peer=peer)


def lasting(site: Catalogue, ways: dict[str, Fetch]) -> Iterator[Growth]:
    api, line = ways["API"], partial(growth.measure, site.stage, ITEMS)

    def asking(request: Json, kind: str = "html", fetch: Fetch = api) -> growth.Sized:
        return lambda items: str(fetch({"url": site.url(items, kind), **request})["content"])

    def in_parts(items: int) -> str:
        result = api({"url": site.url(items), **MARKDOWN, **PART})
        parts = [result["content"]]
        while cursor := result.get("next_cursor"):
            result = api({"cursor": cursor, **PART})
            parts.append(result["content"])
        return "".join(parts)

    with peers.static() as read:
        peer = peers.STATIC, lambda items: read(site.url(items))
        for way, fetch in ways.items():
            yield line(f"`markdown`, {way}", asking(MARKDOWN, fetch=fetch), LAST_WORDS, peer=peer)
    yield line("`markdown`, every part by `cursor`", in_parts, LAST_WORDS)
    yield line("`text`", asking({"format": "text"}), LAST_WORDS)
    yield line("`html`", asking({"format": "html"}), LAST_WORDS)
    yield line("`links`", asking({"format": "links"}), "parts/99")
    yield line("`meta`", asking({"format": "meta"}), TITLE)
    yield line("`selector`", asking({"selector": ".entry > h2"}), "Part 99")
    yield line("JSON", asking({}, "json"), LAST_WORDS)
    yield line("PDF of 10 → 100 pages", asking({}, "pdf"), LAST_WORDS)
    for mode, pause_s in {"dynamic": warm.BROWSER_PAUSE_S, "stealth": STEALTH_PAUSE_S}.items():
        ours = asking({**MARKDOWN, "mode": mode})
        yield line(f"`markdown`, `mode: {mode}`", ours, LAST_WORDS, pause_s=pause_s)
