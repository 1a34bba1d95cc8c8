"""The same batch with a container for each step, beside containers that do nothing."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from bench import batches
from bench.engine import BARE, bare_life
from bench.stage import Stage
from bench.table import Figure, Row

BARE_CONTAINERS = 200
MOST_ROUNDS = 3
AT_ONCE_A_CORE = 4


def measure(stage: Stage) -> Iterator[Row]:
    if "docker" not in stage.runtimes or not batches.corpus_paths(stage):
        return
    at_once = AT_ONCE_A_CORE * len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(at_once) as pool:

        def bare() -> float:
            start = time.perf_counter()
            list(pool.map(bare_life, ["done"] * BARE_CONTAINERS))
            return (time.perf_counter() - start) * 1000 / BARE_CONTAINERS

        # The engine's pace drifts by more than the gap, so each batch has a floor on either side.
        rounds, before = [], bare()
        for _ in range(min(stage.rounds, MOST_ROUNDS)):
            run = batches.run(stage, "step", 1, "--per-host", str(at_once))
            after = bare()
            rounds.append((run.ms / batches.ROWS_A_HOST, (before + after) / 2))
            before = after

    ours, floor = sorted(rounds, key=lambda it: it[0] / it[1])[len(rounds) // 2]
    work = "Batch, a row, `--isolation step`, `docker`"
    yield Row(work, ours, floor=Figure(BARE, floor), share_of_floor=0.85)
