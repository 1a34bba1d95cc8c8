"""Debian's Chromium under Playwright, able to reach the lab and nothing else."""

import contextlib
import shutil
import socket

from playwright.sync_api import sync_playwright


@contextlib.contextmanager
def launch():
    # Bound and never listening, so whatever is not bypassed is refused on this machine.
    with socket.socket() as dead_proxy, sync_playwright() as playwright:
        dead_proxy.bind(("127.0.0.1", 0))
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium-headless-shell"),
            args=[
                f"--proxy-server=http://127.0.0.1:{dead_proxy.getsockname()[1]}",
                "--proxy-bypass-list=*.test",
                "--host-resolver-rules=MAP *.test 127.0.0.1",
            ],
        )
