"""What the batch rows share: the corpus spread over hosts, and a run that is checked afterwards."""

import json
import os
import select
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from bench.stage import Stage

ROWS_A_HOST = 500
FLAGS = ("--format", "markdown", "--per-host-rps", "0", "--no-browser")
"""The peer has no browser either."""
LEAST_DELIVERED = 0.98
"""The few pages that the ladder would show to a browser fail without one."""


@dataclass(frozen=True)
class Run:
    ms: float
    peak_megabytes: float


def corpus_paths(stage: Stage) -> list[str]:
    paths: list[str] = stage.lab["corpus"]
    if not paths:
        print("SKIPPED a batch row: there is no corpus; set ABG_CORPUS.", file=sys.stderr)
    return paths


def run(stage: Stage, isolation: str, hosts: int, *flags: str) -> Run:
    """One whole command, on the strongest runtime there is. The input is sorted by host."""
    rows = hosts * ROWS_A_HOST
    urls = (
        stage.url(f"{path}?{row}", host=f"host{row // ROWS_A_HOST}.test")
        for row, path in zip(range(rows), cycle(corpus_paths(stage)), strict=False)
    )
    source, output = stage.scratch / "rows.txt", stage.scratch / "rows.jsonl"
    source.write_text("\n".join(urls))
    command = [str(stage.programs / "abg"), "batch", str(source), "--output", str(output), *FLAGS]

    start, peak_kib = time.perf_counter(), 0
    with subprocess.Popen(
        [*command, "--isolation", isolation, *flags],
        env=stage.environment(stage.runtimes[-1]),
        stderr=subprocess.PIPE,
        text=True,
    ) as abg:
        # Seldom, and woken by its end, so that watching takes no time from the batch.
        ended = os.pidfd_open(abg.pid)
        while not select.select([ended], [], [], 0.25)[0]:
            peak_kib = peak_memory_kib(abg.pid) or peak_kib
        os.close(ended)
        ms = (time.perf_counter() - start) * 1000
        summary = abg.communicate()[1]

    with output.open() as lines:
        answers = sorted((line["line"], line["ok"]) for line in map(json.loads, lines))
    output.unlink()
    if [number for number, _ in answers] != list(range(1, rows + 1)):
        sys.exit(f"the batch did not write exactly one line a row: {summary}")
    if sum(ok for _, ok in answers) < LEAST_DELIVERED * rows:
        sys.exit(f"the batch delivered too few pages: {summary}")
    return Run(ms, peak_kib * 1024 / 1e6)


def peak_memory_kib(pid: int) -> int | None:
    """None once the process has ended."""
    status = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) for line in status if line.startswith("VmHWM")), None)
