"""How long after its own delay each of the lab's dynamic pages is read, by one command, untold."""

import statistics
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

from bench.stage import Stage
from bench.table import Row

MOST_ROUNDS = 1
"""The figures are taken over the pages."""
PAUSE_S = 0.1
"""No container has to be removed between these."""


def measure(stage: Stage) -> Iterator[Row]:
    stage, above = replace(stage, rounds=min(stage.rounds, MOST_ROUNDS)), {}
    for page in stage.lab["dynamic"]:
        name = PurePath(page["path"]).stem
        fetch = stage.abg("process", "fetch", stage.url(page["path"]))
        above[name] = stage.race({name: fetch}, page["text"], PAUSE_S)[name] - page["delay_ms"]

    work = f"{len(above)} dynamic pages, one command, `process`, above their own delay"
    slowest = max(above, key=above.__getitem__)
    yield Row(f"{work}: median", statistics.median(above.values()))
    yield Row(f"{work}: slowest, `{slowest}`", above[slowest])
