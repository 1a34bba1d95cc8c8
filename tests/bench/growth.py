"""A race of some work on a small input against itself on ten times that."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from bench.stage import PAUSE_S, Stage
from bench.table import Figure, Growth

Sized = Callable[[int], str]
"""Does the work once on an input of this size, and returns the text that it read."""

MOST_ROUNDS = 3
"""There are dozens of these lines."""


def measure(
    stage: Stage,
    sizes: tuple[int, int],
    work: str,
    ours: Sized,
    expected: str,
    *,
    peer: tuple[str, Sized] | None = None,
    pause_s: float = PAUSE_S,
) -> Growth:
    field = dict([("abg", ours), *([peer] if peer else [])])
    contenders = {
        f"{name} on {size}": partial(do, size) for name, do in field.items() for size in sizes
    }
    ms = replace(stage, rounds=min(stage.rounds, MOST_ROUNDS)).race(contenders, expected, pause_s)

    def figures(name: str) -> tuple[Figure, Figure]:
        small, large = (Figure(name, ms[f"{name} on {size}"]) for size in sizes)
        return small, large

    small, large = figures("abg")
    return Growth(work, (small.ms, large.ms), figures(peer[0]) if peer else None)
