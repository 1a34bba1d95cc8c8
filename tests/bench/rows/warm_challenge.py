"""A warm gateway passes a script challenge. Plain http earns no clearance, so it does each time."""

from collections.abc import Iterator
from dataclasses import replace

from bench import peers, warm
from bench.stage import Stage
from bench.table import Row


def measure(stage: Stage) -> Iterator[Row]:
    with peers.challenged() as read:
        for row in warm.with_browser(stage, "challenge", peers.CHALLENGED, read):
            yield replace(row, above_floor_ms=250)
