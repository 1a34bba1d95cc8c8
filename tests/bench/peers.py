"""The best other tool for each kind of work, on the fastest setting that reads the page untold.

Each is a context manager that is warm inside: it gives a function from a URL to text. Run as
`python -m bench.peers NAME URL`, it reads one page, and imports only what that peer needs.
"""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from patchright.sync_api import Browser

Reader = Callable[[str], str]

STATIC = "curl_cffi + trafilatura"
RENDERING = "patchright, networkidle"
BROWSING = "Playwright, aria_snapshot"
CHALLENGED = "Scrapling, solve_cloudflare"


@contextmanager
def static() -> Iterator[Reader]:
    import trafilatura
    from curl_cffi import Session

    with Session(impersonate="chrome", trust_env=False) as session:
        yield lambda url: trafilatura.extract(session.get(url).text, output_format="markdown") or ""


@contextmanager
def headless_shell() -> Iterator["Browser"]:
    from patchright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium-headless-shell"))


@contextmanager
def rendering() -> Iterator[Reader]:
    with headless_shell() as browser:

        def read(url: str) -> str:
            with browser.new_page() as page:
                page.goto(url, wait_until="networkidle")
                return str(page.inner_text("body"))

        yield read


@contextmanager
def challenged() -> Iterator[Reader]:
    import logging

    from scrapling.fetchers import StealthySession

    logging.getLogger("scrapling").setLevel(logging.WARNING)
    with StealthySession(executable_path=program("chromium"), solve_cloudflare=True) as session:

        def read(url: str) -> str:
            # Otherwise only the first visit would meet the challenge.
            session.context.clear_cookies()
            return str(session.fetch(url).get_all_text())

        yield read


def program(name: str) -> str:
    return shutil.which(name) or sys.exit(f"{name} is not on PATH")


if __name__ == "__main__":
    with {STATIC: static, RENDERING: rendering}[sys.argv[1]]() as reader:
        print(reader(sys.argv[2]))
