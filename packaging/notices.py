#!/usr/bin/env python3
"""Prints the licence notices that must go with the programs.

It fails if a crate that they link cannot be had under a licence in ALLOWED.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parent.parent
# None of these sets terms for the rest of a program. MPL-2.0 covers only its own files, which are
# used unchanged, and asks that the notices say where their source is.
ALLOWED = {
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "MPL-2.0",
    "Unicode-3.0",
    "Zlib",
}
NOTICE_FILE = re.compile(r"(licen[cs]e|copying|copyright|notice)(?!.*\.rs$)", re.IGNORECASE)
# Zstandard offers this beside the BSD licence, under which it is taken.
NOT_TAKEN = "GNU GENERAL PUBLIC LICENSE"
RULE = "=" * 100

Crate = dict[str, Any]


def is_allowed(expression: str) -> bool:
    """Whether an SPDX expression can be met with ALLOWED alone.

    >>> [is_allowed(it) for it in ["MIT OR GPL-3.0", "GPL-3.0/MIT", "ISC OR MIT AND GPL-3.0"]]
    [True, True, True]
    >>> [is_allowed(it) for it in ["", "GPL-3.0", "(ISC OR MIT) AND GPL-3.0", "MIT WITH Other"]]
    [False, False, False, False]
    """
    if inner := re.search(r"\(([^()]*)\)", expression):
        return is_allowed(expression.replace(inner[0], "MIT" if is_allowed(inner[1]) else "none"))
    choices = re.split(r" OR |/", expression)
    return any(all(name.strip() in ALLOWED for name in it.split(" AND ")) for it in choices)


def cargo(*arguments: str) -> str:
    done = subprocess.run(
        ["cargo", *arguments, "--locked"], cwd=CHECKOUT, stdout=subprocess.PIPE, check=False
    )
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout.decode()


def linked_crates() -> list[Crate]:
    programs = ["--package=abg", "--package=abg-init", "--package=abg-provider-*"]
    tree = cargo("tree", *programs, "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    known = json.loads(cargo("metadata", "--format-version=1", "--filter-platform=host-tuple"))
    others = (crate for crate in known["packages"] if crate["source"])
    return [crate for crate in others if (crate["name"], "v" + crate["version"]) in linked]


def notices_of(crate: Crate) -> set[str]:
    """With those of the C libraries that it bundles."""
    files = Path(crate["manifest_path"]).parent.rglob("*")
    found = (file for file in files if NOTICE_FILE.match(file.name) and file.is_file())
    texts = (file.read_text("utf-8", "replace").strip() for file in found)
    return {text for text in texts if not text.startswith(NOT_TAKEN)}


def main() -> None:
    crates = linked_crates()
    refused = [crate for crate in crates if not is_allowed(crate["license"] or "")]
    if refused:
        names = ", ".join(f"{crate['name']} ({crate['license']})" for crate in refused)
        sys.exit(f"packaging/notices.py does not allow the licence of {names}.")

    print((CHECKOUT / "LICENSE").read_text("utf-8"))
    print((CHECKOUT / "packaging/notices.txt").read_text("utf-8"))
    holders = defaultdict(list)
    for crate in crates:
        name = f"{crate['name']} {crate['version']}"
        print(f"{name}: {crate['license']}", *crate["authors"], sep="; ")
        for text in sorted(notices_of(crate)):
            holders[text].append(name)
    for text, holding in holders.items():
        print("", RULE, *holding, RULE, "", text, sep="\n")


if __name__ == "__main__":
    main()
