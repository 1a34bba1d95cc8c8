"""A batch turns the corpus into markdown on all cores, with a container for each site."""

import os
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

from bench import batches, peers
from bench.stage import Stage
from bench.table import Figure, Row

HOSTS = 4
MOST_ROUNDS = 3
"""A round is hundreds of pages already."""


def read_all(urls: list[str]) -> int:
    with peers.static() as read:
        return sum(bool(read(url)) for url in urls)


def measure(stage: Stage) -> Iterator[Row]:
    urls = [stage.url(path) for path in batches.corpus_paths(stage)]
    if not urls:
        return
    # Small shares, so that no core idles while another has a run of slow pages.
    shares = [urls[start : start + 10] for start in range(0, len(urls), 10)]
    cores = len(os.sched_getaffinity(0))
    ours, theirs = [], []
    with ProcessPoolExecutor(cores) as pool:
        # The peer's processes and imports are not timed, though our start and containers are.
        sum(pool.map(read_all, shares[: 2 * cores]))
        for _ in range(min(stage.rounds, MOST_ROUNDS)):
            ours.append(batches.run(stage, "site", HOSTS).ms / (HOSTS * batches.ROWS_A_HOST))
            start = time.perf_counter()
            sum(pool.map(read_all, shares))
            theirs.append((time.perf_counter() - start) * 1000 / len(urls))

    work = f"Batch, a row, `--isolation site`, `{stage.runtimes[-1]}`"
    peer = Figure(f"{peers.STATIC}, a process a core", statistics.median(theirs))
    yield Row(work, statistics.median(ours), peer, times_faster=4)
