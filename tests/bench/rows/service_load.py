"""A service's memory at rest, and its speed when steady load has drained the pools."""

import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from bench import clients
from bench.stage import Stage
from bench.table import Line, Row, memory

CLIENTS = 4
"""Each sends its next request as soon as it has the answer."""
REQUESTS_PER_ROUND = {"article": 20, "app": 10}
IDLE_MEGABYTES = 30


def measure(stage: Stage) -> Iterator[Line]:
    with clients.serve(stage) as service:
        yield memory("Service at rest, pools full", service.megabytes(), IDLE_MEGABYTES)
        for name, per_round in REQUESTS_PER_ROUND.items():
            yield from under_load(stage, service, name, per_round * stage.rounds)
            service.wait_for_pools()
        yield memory("Service at rest, after that load", service.megabytes(), IDLE_MEGABYTES)


def under_load(stage: Stage, service: clients.Service, name: str, count: int) -> Iterator[Row]:
    page = stage.lab[name]
    request = {"url": stage.url(page["path"]), "format": "markdown"}

    def timed(_: int) -> float:
        start = time.perf_counter()
        result = service.api()(request)
        if page["text"] not in result.get("content", ""):
            raise SystemExit(f"abg did not read the {name}: {result}")
        return (time.perf_counter() - start) * 1000

    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as threads:
        times = list(threads.map(timed, range(count)))
    rate = count / (time.perf_counter() - start)

    percentiles = statistics.quantiles(times, n=100, method="inclusive")
    work = f"{name.title()}, `{stage.runtimes[-1]}` pools drained, {rate:.1f} a second"
    for rank in (50, 99):
        yield Row(f"{work}, p{rank}", percentiles[rank - 1])
