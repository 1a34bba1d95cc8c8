"""Main content and verdicts on real pages. Without the corpus, these rows are left out."""

import gzip
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from bench.stage import Stage
from bench.table import Figure, Quality, Row

PEER = "rs-trafilatura"
TARGET_F1 = 0.86
MARGIN_F1 = 0.03
"""How far below the peer any one type of page may be."""
DEALS = range(1, 6)
"""Seeds that deal the sites into folds. The deal alone moves F1 by 0.002."""
CORPUS = Path(os.environ.get("ABG_CORPUS", Path(__file__).parents[4] / "shared/corpus"))

Record = dict[str, Any]


def measure(stage: Stage) -> Iterator[Row | Quality]:
    if not CORPUS.is_dir():
        print(f"skipped: there is no corpus at {CORPUS}; set ABG_CORPUS", file=sys.stderr)
        return
    pages = records("truth.jsonl")
    ours, peers = extract(stage, pages)
    ms, peer_ms = (statistics.fmean(answer["ms"] for answer in each) for each in (ours, peers))
    yield Row("Main content of a real page, mean", ms, Figure(PEER, peer_ms), times_faster=4)

    held_out = cross_validated(stage)
    predictions = stage.scratch / "predictions.jsonl"
    lines = (json.dumps({"id": p["id"], **answer}) for p, answer in zip(pages, peers, strict=True))
    predictions.write_text("\n".join(lines))
    peer_f1 = f1_by_type([sys.executable, CORPUS / "score.py", CORPUS / "truth.jsonl", predictions])
    weakest = min(held_out, key=lambda kind: held_out[kind] - peer_f1[kind])
    for work, kind, least in [
        ("F1 on unseen sites", "overall", TARGET_F1),
        (
            f"The same, the type that compares worst: {weakest}",
            weakest,
            peer_f1[weakest] - MARGIN_F1,
        ),
    ]:
        f1, peer = held_out[kind], f"{peer_f1[kind]:.3f}, {PEER}"
        yield Quality(work, f"{f1:.3f}", f"{least:.3f}", f1 >= least, peer)

    errors = [answer.get("error_type") for answer in ours]
    blocked = sum(error not in (None, "content_missing") for error in errors)
    unsure = errors.count("content_missing") + sum(a.get("doubtful", False) for a in ours)
    yield share("Real pages called blocked", blocked, len(pages), 0)
    yield share("Real pages sent to a browser", unsure, len(pages), len(pages) // 100)
    paths = [
        f"/corpus/{kind}/{row['file'].removesuffix('.html.gz')}"
        for kind in ("walls", "shells")
        for row in records(f"{kind}/index.jsonl")
    ]
    fetches = (stage.abg("process", "fetch", stage.url(path), "--no-browser") for path in paths)
    accepted = sum(json.loads(fetch())["ok"] for fetch in fetches)
    yield share("Walls and shells accepted", accepted, len(paths), 0)


def records(file: str) -> list[Record]:
    with (CORPUS / file).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def extract(stage: Stage, pages: list[Record]) -> list[list[Record]]:
    """The answers of abg and of the peer, which take turns page by page and time themselves."""
    programs = [stage.programs / "examples/extract", stage.programs / f"{PEER}-peer"]
    answers: list[list[Record]] = [[] for _ in programs]
    with ExitStack() as stack:
        pipe = subprocess.PIPE
        extractors = [
            stack.enter_context(subprocess.Popen([program], stdin=pipe, stdout=pipe))
            for program in programs
        ]
        for page in pages:
            html = gzip.decompress((CORPUS / f"pages/{page['id']}.html.gz").read_bytes())
            line = json.dumps({"url": page["url"], "html": html.decode(errors="replace")})
            for extractor, given in zip(extractors, answers, strict=True):
                assert extractor.stdin
                assert extractor.stdout
                extractor.stdin.write(f"{line}\n".encode())
                extractor.stdin.flush()
                given.append(json.loads(extractor.stdout.readline()))
    return answers


def cross_validated(stage: Stage) -> dict[str, float]:
    """The shipped model has seen these pages, so its F1 comes from models that have not."""

    def deal(seed: int) -> dict[str, float]:
        return f1_by_type(["env", f"SEED={seed}", stage.programs / "examples/train", CORPUS])

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        deals = list(threads.map(deal, DEALS))
    return {kind: statistics.fmean(each[kind] for each in deals) for kind in deals[0]}


def f1_by_type(command: list[str | Path]) -> dict[str, float]:
    """The first and last columns of the table that `command` prints under its heading."""
    table = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return {row[0]: float(row[-1]) for row in map(str.split, table.splitlines()[1:])}


def share(work: str, count: int, total: int, most: int) -> Quality:
    return Quality(work, f"{count} of {total}", f"at most {most}", count <= most)
