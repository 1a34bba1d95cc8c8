"""One batch of 100,000 corpus pages on 200 hosts. It takes minutes, and writes 1.5 GB."""

from collections.abc import Iterator

from bench import batches
from bench.stage import Stage
from bench.table import Line, Row, memory

HOSTS = 200


def measure(stage: Stage) -> Iterator[Line]:
    if not batches.corpus_paths(stage):
        return
    rows = HOSTS * batches.ROWS_A_HOST
    run = batches.run(stage, "site", HOSTS)
    work = f"Batch of {rows:,} rows, `--isolation site`, `{stage.runtimes[-1]}`"
    yield Row(f"{work}, a row", run.ms / rows)
    yield memory(f"{work}, peak memory", run.peak_megabytes, under=150)
