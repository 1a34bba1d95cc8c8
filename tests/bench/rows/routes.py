"""The other routes and the batch's input formats, on a small input and on ten times that."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

from bench import catalogue, clients, growth, warm
from bench.catalogue import ITEMS, LAST_WORDS, Catalogue
from bench.clients import Json, Service
from bench.stage import PAUSE_S as STEP_PAUSE_S
from bench.stage import Stage
from bench.table import Growth, Row

LOGINS = "/api/browser/sessions"
COOKIES = (300, 3000)
COOKIES_A_HOST = 30
REQUESTS = (10, 100)
ROWS = (2000, 20_000)
INPUTS: dict[str, tuple[str, Callable[[int, str], str]]] = {
    "txt": ("", lambda _, url: url),
    "csv": ("id,url", lambda row, url: f"{row},{url}"),
    "jsonl": ("", lambda row, url: json.dumps({"id": row, "url": url})),
}
"""Each format's header, and how it writes a row."""
PAUSE_S = 0.02
"""For a call that starts no container."""


def measure(stage: Stage) -> Iterator[Growth | Row]:
    with catalogue.serve(stage) as site:
        # A warm pool would make four of the ten rows nearly free, and the hundred look slow.
        with clients.serve(site.stage.with_settings(ABG_PROVIDER_HTTP_WARM="0")) as service:
            yield batch(site, service)
        with clients.serve(site.stage) as service:
            yield from logins(site, service)
            yield from without_input(stage, service)
        yield from batch_inputs(site)


def batch(site: Catalogue, service: Service) -> Growth:
    def run(rows: int) -> str:
        requests = [f"{site.url(ITEMS[0])}?{row}" for row in range(rows)]
        lines = service.send("POST", "/v1/batch", {"requests": requests, "per_host_rps": 0})
        return LAST_WORDS if lines.count(LAST_WORDS) == rows else lines

    work = "`POST /v1/batch`, 10 → 100 pages, no warm pool"
    return growth.measure(site.stage, REQUESTS, work, run, LAST_WORDS)


def export(cookies: int) -> Json:
    hosts = ["127.0.0.1", *(f"host{n}.test" for n in range(1, cookies // COOKIES_A_HOST))]
    lines = (
        f"{host}\tFALSE\t/\tFALSE\t0\tcookie{n}\tvalue-{n:08}-of-{host}"
        for host in hosts
        for n in range(COOKIES_A_HOST)
    )
    return {"payload": "\n".join(lines)}


def logins(site: Catalogue, service: Service) -> Iterator[Growth]:
    names, exports = count(), {cookies: export(cookies) for cookies in COOKIES}

    def save(cookies: int) -> Json:
        saved = service.send("POST", LOGINS, {"name": f"login{next(names)}", **exports[cookies]})
        return json.loads(saved)["session"]

    def save_and_delete(cookies: int) -> str:
        return service.send("DELETE", f"{LOGINS}/{save(cookies)['id']}")

    kept = {cookies: save(cookies) for cookies in COOKIES}
    url = {"url": site.url(ITEMS[0])}

    def replace(cookies: int) -> str:
        return service.send("PATCH", f"{LOGINS}/{kept[cookies]['id']}", exports[cookies])

    def fetch(cookies: int) -> str:
        return service.send("POST", "/v1/fetch", {**url, "profile": kept[cookies]["name"]})

    def test(cookies: int) -> str:
        return service.send("POST", f"{LOGINS}/{kept[cookies]['id']}/test", url)

    for work, call, expected, pause_s in [
        ("Save and delete", save_and_delete, "deleted", PAUSE_S),
        ("Replace", replace, "cookie_count", PAUSE_S),
        ("Fetch with", fetch, LAST_WORDS, STEP_PAUSE_S),
        ("Test", test, catalogue.TITLE, warm.BROWSER_PAUSE_S),
    ]:
        work = f"{work} a login of 300 → 3,000 cookies"
        yield growth.measure(site.stage, COOKIES, work, call, expected, pause_s=pause_s)


def without_input(stage: Stage, service: Service) -> Iterator[Row]:
    paths = ["/health", "/metrics", "/openapi.json", "/api/status", LOGINS, "/api/browser/audit"]
    ms = stage.race({path: partial(service.send, "GET", path) for path in paths}, "", PAUSE_S)
    slowest = max(paths, key=ms.__getitem__)
    yield Row(f"The slowest `GET` route, `{slowest}`", ms[slowest])


def batch_inputs(site: Catalogue) -> Iterator[Growth]:
    """Every row asks for the same small page, which is fetched once: the files take the time."""
    stage = site.stage

    def ours(extension: str, rows: int) -> str:
        return stage.abg(stage.runtimes[-1], "batch", f"{stage.scratch}/{rows}.{extension}")()

    for extension, (header, written) in INPUTS.items():
        for rows in ROWS:
            lines = [header, *(written(row, site.url(1)) for row in range(rows))]
            (stage.scratch / f"{rows}.{extension}").write_text("\n".join(lines))
        work = f"`abg batch` of a .{extension}, 2,000 → 20,000 rows of one URL"
        yield growth.measure(stage, ROWS, work, partial(ours, extension), LAST_WORDS)
