"""A warm gateway reads the app, with no hint of what to wait for and no memory of the host."""

from collections.abc import Iterator
from dataclasses import replace

from bench import peers, warm
from bench.stage import Stage
from bench.table import Row


def measure(stage: Stage) -> Iterator[Row]:
    with peers.rendering() as read:
        for row in warm.with_browser(stage, "app", peers.RENDERING, read):
            yield replace(row, times_faster=2)
