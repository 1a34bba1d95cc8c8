"""Each browsing tool, on a page of 300 controls and on one of 3,000."""

import re
from collections.abc import Iterator
from functools import partial

from bench import catalogue, clients, growth, peers, warm
from bench.catalogue import ITEMS, LAST_WORDS, Catalogue
from bench.clients import Json, Service
from bench.stage import Stage
from bench.table import Growth

PAUSE_S = 0.1
"""A call in a session starts no container."""


def measure(stage: Stage) -> Iterator[Growth]:
    with catalogue.serve(stage) as site, clients.serve(site.stage) as service:
        yield from tools(site, service)


def tools(site: Catalogue, service: Service) -> Iterator[Growth]:
    line = partial(growth.measure, site.stage, ITEMS)

    def fetch(items: int) -> str:
        return str(service.tool("browse_fetch", {"url": site.url(items)})["text"])

    def visit(items: int) -> str:
        opened = service.tool("browse_url", {"url": site.url(items)})
        service.tool("browse_action", {"session_id": opened["session_id"], "action": "close"})
        return str(opened["tree"])

    yield line("`browse_fetch`", fetch, "Part 1")
    yield line("`browse_url`, then `close`", visit, "Order part 1", pause_s=warm.BROWSER_PAUSE_S)

    sessions = {items: service.tool("browse_url", {"url": site.url(items)}) for items in ITEMS}
    service.wait_for_pools()

    def call(tool: str, arguments: Json, items: int) -> str:
        session = {"session_id": sessions[items]["session_id"]}
        return str(service.tool(f"browse_{tool}", {**session, **arguments}))

    with peers.headless_shell() as browser:
        pages = {items: browser.new_page() for items in ITEMS}
        for items, page in pages.items():
            page.goto(site.url(items))
        peer = peers.BROWSING, lambda items: pages[items].locator("body").aria_snapshot()
        ours = partial(call, "get_tree", {})
        yield line("`browse_get_tree`", ours, "Order part 1", peer=peer, pause_s=PAUSE_S)

    button = re.findall(r'"Order part 0" \[ref=(\d+)', sessions[ITEMS[0]]["tree"])[0]
    calls: list[tuple[str, str, Json, str]] = [
        ("get_tree", ", `full`", {"mode": "full"}, "Thread"),
        ("get_tree", ", `find`", {"find": "in stock"}, LAST_WORDS),
        ("action", ", a click", {"action": "click", "ref_id": int(button)}, "In the basket"),
        ("scroll", "", {}, "Order part"),
        ("extract", "", {"format": "markdown"}, "Part 1"),
        ("screenshot", "", {}, "image/jpeg"),
        ("screenshot", ", `full_page`", {"full_page": True}, "image/jpeg"),
    ]
    for tool, about, arguments, expected in calls:
        ours = partial(call, tool, arguments)
        yield line(f"`browse_{tool}`{about}", ours, expected, pause_s=PAUSE_S)
