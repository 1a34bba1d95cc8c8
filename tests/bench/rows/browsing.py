"""A click and the tree that follows it; then the size and time of trees on real pages."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

from patchright.sync_api import Page

from bench import clients, peers
from bench.clients import WHOLE, Json
from bench.stage import Stage
from bench.table import Figure, Row

Tools = Callable[[str, Json], Json]

PEER = peers.BROWSING
CLICK_MS = 150
"""A quarter of what playwright-mcp takes on two cores. It needs npm, and so is not run here. Unlike
the library under it, it waits for what a click sets off, as abg does."""
EVERY_NTH_PAGE = 20
PAUSE_S = 0.1


def measure(stage: Stage) -> Iterator[Row]:
    with clients.serve(stage) as service, peers.headless_shell() as browser:

        def tools(name: str, arguments: Json) -> Json:
            result = service.tool(f"browse_{name}", arguments)
            if name == "url":
                service.wait_for_pools()
            return result

        page = browser.new_page()
        yield from clicks(stage, tools, page)
        yield from trees(stage, tools, page)


def clicks(stage: Stage, tools: Tools, page: Page) -> Iterator[Row]:
    url = stage.url("/browse/counter.html")
    session = {"session_id": tools("url", {"url": url})["session_id"]}
    page.goto(url)

    def ours() -> str:
        return str(tools("action", {**session, "action": "click", "ref_id": 1})["tree"])

    def theirs() -> str:
        page.get_by_role("button", name="Add one").click()
        return page.locator("body").aria_snapshot()

    ms = stage.race({"abg": ours, PEER: theirs}, "In the basket", PAUSE_S)
    work = f"Click and changed tree, `{stage.runtimes[-1]}`"
    floor = Figure(f"{PEER}, which waits for nothing", ms[PEER])
    yield Row(work, ms["abg"], floor=floor, under_ms=CLICK_MS)


def trees(stage: Stage, tools: Tools, page: Page) -> Iterator[Row]:
    session: Json = {}

    def ours(mode: str) -> str:
        return str(tools("get_tree", {**session, **WHOLE, "mode": mode})["tree"])

    contenders: dict[str, Callable[[], str]] = {
        "interactive": partial(ours, "interactive"),
        "full": partial(ours, "full"),
        PEER: page.locator("body").aria_snapshot,
    }
    times: dict[str, list[float]] = {name: [] for name in contenders}
    sizes: dict[str, list[int]] = {name: [] for name in contenders}
    pages = stage.lab["corpus"][::EVERY_NTH_PAGE]
    for path in pages:
        url = stage.url(path)
        session["session_id"] = tools("url", {"url": url})["session_id"]
        page.goto(url, wait_until="domcontentloaded")
        for contender, tree in contenders.items():
            tree()
            start = time.perf_counter()
            sizes[contender].append(len(tree()))
            times[contender].append((time.perf_counter() - start) * 1000)
        tools("action", {**session, "action": "close"})

    def size(name: str) -> str:
        return f"{statistics.median(sizes[name]):,.0f} characters"

    for mode in ("interactive", "full") if pages else ():
        peer = Figure(f"{PEER}: {size(PEER)}", statistics.median(times[PEER]))
        work = f"`{mode}` tree of {len(pages)} real pages, again: {size(mode)}"
        yield Row(work, statistics.median(times[mode]), peer)
