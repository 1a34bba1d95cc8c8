"""Measures abg beside its peers on the lab, and prints a Markdown table."""

import argparse
import importlib
import re
import sys
from pathlib import Path

from bench import chart
from bench.stage import set_stage
from bench.table import HEADER, Line, markdown

ROWS = [
    *("article", "app", "dynamic"),
    *("warm-article", "warm-app", "warm-challenge", "service-load", "browsing"),
    *("reading", "batch-site", "batch-step", "batch-memory"),
    *("formats", "tools", "routes"),
]
"""The modules of `bench.rows`, in the table's order."""
PAGE = Path(__file__).parents[2] / "docs/benchmarks.md"


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; by default all")
    parser.add_argument("--rounds", type=int, default=7, help="timings behind each median")
    parser.add_argument("--no-docker", action="store_true", help="leave out the docker runtime")
    parser.add_argument("--write", action="store_true", help="put table and chart in the manual")
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no row is called {', '.join(unknown)}; there are {', '.join(ROWS)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.write and (options.rows or options.no_docker):
        parser.error("--write takes a whole run")

    print(HEADER)
    lines = []
    with set_stage(options.programs, options.rounds, docker=not options.no_docker) as stage:
        for name in options.rows or ROWS:
            module = importlib.import_module(f"bench.rows.{name.replace('-', '_')}")
            for line in module.measure(stage):
                print(markdown(line), flush=True)
                lines.append(line)
    if options.write:
        write(lines)
    return int(any(line.met is False for line in lines))


def write(lines: list[Line]) -> None:
    table = "\n".join([HEADER, *map(markdown, lines), ""])
    PAGE.write_text(re.sub(r"(?m)(^\|.*\n)+", lambda _: table, PAGE.read_text(), count=1))
    PAGE.with_suffix(".svg").write_text(chart.svg(lines))


sys.exit(main())
