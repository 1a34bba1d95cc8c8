"""Signs in to Django's admin at the given URL, and prints Playwright's storage state."""

import json
import sys

import chromium

with chromium.launch() as browser:
    page = browser.new_page()
    page.goto(sys.argv[1])
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").fill("lovelace")
    page.get_by_role("button", name="Log in").click()
    page.get_by_role("heading", name="Site administration").wait_for(timeout=60_000)
    print(json.dumps(page.context.storage_state(), indent=2))
