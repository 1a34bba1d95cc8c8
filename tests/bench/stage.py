"""What every row has to work with: the lab, abg set up for it, and a way to time things."""

import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

Contender = Callable[[], str]
"""Does the work once, and returns the text that it read."""

PAUSE_S = 0.4
"""Lets what one contender leaves behind, such as a container's removal, end before the next."""


@dataclass(frozen=True)
class Stage:
    programs: Path
    """The folder of the release build."""
    rounds: int
    runtimes: list[str]
    lab: dict[str, Any]
    """What `lab --json` printed."""
    scratch: Path

    def url(self, path: str, host: str = "127.0.0.1", *, tls: bool = False) -> str:
        """Only abg can resolve the lab's names under `.test`."""
        scheme = "https" if tls else "http"
        return f"{scheme}://{host}:{self.lab[scheme]}{path}"

    def environment(self, runtime: str) -> dict[str, str]:
        """For an abg that reaches the lab alone, and has none of this machine's settings."""
        inherited = ("PATH", "DOCKER_HOST", "ABG_IMAGE_TAG")
        return {
            **{name: os.environ[name] for name in inherited if name in os.environ},
            **self.lab["settings"],
            "HOME": str(self.scratch),
            "ABG_RUNTIME": runtime,
        }

    def with_settings(self, **changes: str | None) -> "Stage":
        """The same, with these variables of abg's changed. `None` takes one away."""
        changed = {**self.lab["settings"], **changes}
        settings = {name: value for name, value in changed.items() if value is not None}
        return replace(self, lab={**self.lab, "settings": settings})

    def abg(self, runtime: str, *arguments: str) -> Contender:
        """One run of the command, from start to exit."""
        return partial(output, [str(self.programs / "abg"), *arguments], self.environment(runtime))

    def one_shot_peer(self, name: str, url: str) -> Contender:
        """One run of a peer from `bench.peers`, from the interpreter's start to its exit."""
        return partial(output, [sys.executable, "-m", "bench.peers", name, url], os.environ)

    def race(
        self, contenders: Mapping[str, Contender], expected: str, pause_s: float = PAUSE_S
    ) -> dict[str, float]:
        """Each one's median in milliseconds. They take turns, after a round that warms caches."""
        times: dict[str, list[float]] = {name: [] for name in contenders}
        for _ in range(1 + self.rounds):
            for name, contender in contenders.items():
                time.sleep(pause_s)
                start = time.perf_counter()
                text = contender()
                times[name].append((time.perf_counter() - start) * 1000)
                if expected not in text:
                    sys.exit(f"{name} did not read {expected!r}, but: {text[:1000]}")
        return {name: statistics.median(taken[1:]) for name, taken in times.items()}


def output(command: list[str], environment: Mapping[str, str]) -> str:
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    return done.stdout or done.stderr


@contextmanager
def set_stage(programs: Path, rounds: int, *, docker: bool) -> Iterator[Stage]:
    runtimes = ["process", "docker"] if docker else ["process"]
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen([programs / "lab", "--json"], stdout=subprocess.PIPE) as lab,
    ):
        try:
            assert lab.stdout
            description = json.loads(lab.stdout.readline())
            yield Stage(programs, rounds, runtimes, description, Path(scratch))
        finally:
            lab.send_signal(signal.SIGINT)
