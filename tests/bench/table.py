"""The lines of the result."""

from dataclasses import dataclass
from typing import Protocol

HEADER = """\
| Work | abg | Best peer | Floor | Peer / abg | Target | Met |
|---|--:|---|---|--:|---|---|"""

MOST_GROWTH = 12
"""For ten times the input: in proportion, and a fifth for noise."""


class Line(Protocol):
    @property
    def met(self) -> bool | None:
        """None for a line that only informs."""

    def cells(self) -> list[object]: ...


def markdown(line: Line) -> str:
    verdict = {True: "yes", False: "**no**", None: ""}[line.met]
    return f"| {' | '.join(map(str, line.cells()))} | {verdict} |"


@dataclass(frozen=True)
class Figure:
    name: str
    ms: float

    def __str__(self) -> str:
        return f"{duration(self.ms)}, {self.name}"


@dataclass(frozen=True)
class Row:
    """The time of one kind of work. Of several targets, meeting one is enough."""

    work: str
    ms: float
    peer: Figure | None = None
    floor: Figure | None = None
    times_faster: float | None = None
    """A target: this many times as fast as the peer."""
    above_floor_ms: float | None = None
    """A target: at most this much slower than the floor."""
    share_of_floor: float | None = None
    """A target: at least this share of the floor's speed."""
    under_ms: float | None = None
    """A target for work whose peer cannot be installed."""

    def targets(self) -> dict[str, bool]:
        targets = {}
        if self.peer and (times := self.times_faster):
            targets[f"{times:g}x"] = self.ms * times <= self.peer.ms
        if self.floor and (above := self.above_floor_ms):
            targets[f"floor + {above:g} ms"] = self.ms <= self.floor.ms + above
        if self.floor and (share := self.share_of_floor):
            targets[f"{share:.0%} of the floor's speed"] = self.ms * share <= self.floor.ms
        if under := self.under_ms:
            targets[f"under {under:g} ms"] = self.ms < under
        return targets

    @property
    def met(self) -> bool | None:
        return any(self.targets().values()) if self.targets() else None

    def cells(self) -> list[object]:
        return [
            self.work,
            duration(self.ms),
            self.peer or "",
            self.floor or "",
            f"{self.peer.ms / self.ms:.1f}x" if self.peer else "",
            " or ".join(self.targets()),
        ]


@dataclass(frozen=True)
class Growth:
    """The times of one kind of work on a small input, and on ten times that."""

    work: str
    ms: tuple[float, float]
    peer: tuple[Figure, Figure] | None = None

    @property
    def met(self) -> bool:
        small, large = self.ms
        return large <= MOST_GROWTH * small

    def cells(self) -> list[object]:
        peer, ratios = "", ""
        if self.peer:
            peer = f"{duration(self.peer[0].ms)} → {self.peer[1]}"
            pairs = zip(self.peer, self.ms, strict=True)
            ratios = " → ".join(f"{theirs.ms / ours:.1f}x" for theirs, ours in pairs)
        return [self.work, " → ".join(map(duration, self.ms)), peer, "", ratios, "in proportion"]


@dataclass(frozen=True)
class Quality:
    """Something other than time."""

    work: str
    value: str
    target: str
    met: bool
    peer: str = ""

    def cells(self) -> list[object]:
        return [self.work, self.value, self.peer, "", "", self.target]


def memory(work: str, megabytes: float, under: float) -> Quality:
    """What the orchestrator held."""
    return Quality(work, f"{megabytes:.0f} MB", f"under {under:g} MB", megabytes < under)


def duration(ms: float) -> str:
    return f"{ms:.1f} ms" if ms < 100 else f"{ms:.0f} ms"
