"""The console's flows. The argument is JSON: where the console and the lab are, and the tokens."""

import json
import re
import sys
import time

import chromium
from playwright.sync_api import expect

FACTS = json.loads(sys.argv[1])
SITE = FACTS["site"]
PATIENCE_MS = 60_000
DAY = 86_400


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def tab_to(page, target):
    """Fails unless the keyboard alone can reach `target`."""
    target.wait_for()
    for _ in range(80):
        if target.evaluate("element => element === document.activeElement"):
            return
        press(page, "Tab")
    raise AssertionError(f"Tab never reaches {target}")


def use(page, role, name, within=None):
    tab_to(page, (within or page).get_by_role(role, name=name, exact=True))
    press(page, "Space" if role == "switch" else "Enter")


def enter(page, label, text):
    tab_to(page, page.get_by_label(label, exact=True))
    press(page, "Control+a")
    page.keyboard.insert_text(text)


def row(page, name):
    return page.get_by_role("listitem", name=name, exact=True)


def fetch(page, url):
    enter(page, "URL", url)
    press(page, "Enter")


def signs_in_with_the_admin_token_only(page):
    page.goto(FACTS["console"])
    enter(page, "Admin token", FACTS["client_token"])
    press(page, "Enter")
    expect(page.get_by_text("That is not the admin token.")).to_be_visible()
    enter(page, "Admin token", FACTS["admin_token"])
    press(page, "Enter")
    expect(page.get_by_label("URL")).to_be_focused()
    page.reload()
    expect(page.get_by_role("heading", name="Try")).to_be_visible()
    assert page.context.cookies() == []


def shows_attempts_and_keeps_content_text(page):
    attempts = page.get_by_role("region", name="Attempts").get_by_role("listitem")
    content = page.get_by_role("region", name="Content")
    fetch(page, f"{SITE}/challenge/interstitial")
    expect(content).to_contain_text("The gate is open")
    expect(attempts).to_contain_text([re.compile("http.+next: browser"), "browserAccepted"])

    page.get_by_label("Format").select_option("Text")
    fetch(page, f"{SITE}/markup")
    markup = "<img src=x onerror=alert(1)><script>alert(2)</script>"
    expect(content.get_by_role("heading", name=markup)).to_be_visible()
    expect(content.locator("pre")).to_contain_text(markup)
    expect(page.locator("main img, main script")).to_have_count(0)

    fetch(page, FACTS["denied"])
    expect(page.get_by_text("ABG_ALLOW_PRIVATE=")).to_be_visible()


def adds_logins_by_paste_and_by_upload(page):
    use(page, "link", "Logins")
    expect(page.get_by_text("No logins yet")).to_be_visible()
    use(page, "button", "Add a login")
    enter(page, "Name", "<b>club</b>")
    enter(page, "Export", "Cookie: sid=stale; junk")
    use(page, "button", "Save")
    expect(page.get_by_role("dialog")).to_contain_text("Give domain")
    enter(page, "Domain", SITE)
    press(page, "Enter")
    expect(page.get_by_text("Left out 1 unreadable cookie")).to_be_visible()
    expect(row(page, "<b>club</b>")).to_contain_text(re.compile("site.test.*1 cookie"))
    expect(row(page, "<b>club</b>").locator(".badge.plain")).to_have_text("No expiry date")

    for name, days, tone in [("far", 8, "good"), ("near", 6, "warn")]:
        line = f"{name}.test\tFALSE\t/\tTRUE\t{int(time.time()) + days * DAY}\tsid\t1\r\n"
        use(page, "button", "Add a login")
        enter(page, "Name", name)
        with page.expect_file_chooser() as chooser:
            use(page, "button", "Choose a file")
        file = {"name": "cookies.txt", "mimeType": "text/plain", "buffer": line.encode("utf-16")}
        chooser.value.set_files(file)
        expect(page.get_by_label("Export")).not_to_be_empty()
        use(page, "button", "Save")
        expect(row(page, name).locator(f".badge.{tone}")).to_have_text(f"Expires in {days} days")

    page.clock.set_system_time(time.time() + 9 * DAY)
    page.reload()
    expect(row(page, "near").locator(".badge.bad")).to_have_text("Expired 3 days ago")


def tests_replaces_and_uses_a_login(page):
    def test(name, verdict):
        use(page, "button", "Test", row(page, name))
        enter(page, "URL", f"{SITE}/members")
        press(page, "Enter")
        expect(page.get_by_role("dialog")).to_contain_text(verdict)
        press(page, "Escape")
        expect(row(page, name).get_by_role("button", name="Test")).to_be_focused()

    test("<b>club</b>", "The site asks for a sign-in")
    use(page, "button", "Replace", row(page, "<b>club</b>"))
    enter(page, "Name", "club")
    enter(page, "Domain", SITE)
    enter(page, "Export", f"sid={FACTS['sid']}")
    use(page, "button", "Save")
    test("club", "opened without asking")
    assert FACTS["sid"] not in page.content()

    use(page, "link", "Try")
    page.get_by_label("Login", exact=True).select_option("club")
    fetch(page, f"{SITE}/members")
    expect(page.get_by_role("region", name="Content")).to_contain_text("Welcome back")


def switches_and_deletes_a_login(page):
    use(page, "link", "Logins")
    audit = page.get_by_role("region", name="Audit log").locator("tbody tr").first
    expect(audit).to_contain_text("Usedclubsite.test · fetch")
    for switch, logged in [("Enabled", "disabled"), ("Keep refreshed", "not kept refreshed")]:
        use(page, "switch", switch, row(page, "club"))
        expect(audit).to_contain_text(logged)
        expect(row(page, "club").get_by_role("switch", name=switch)).to_be_focused()
    page.reload()
    expect(row(page, "club").get_by_role("switch", checked=False)).to_have_count(2)

    use(page, "button", "Delete", row(page, "club"))
    expect(page.get_by_role("dialog")).to_contain_text("does not sign you out")
    use(page, "button", "Delete", page.get_by_role("dialog"))
    expect(audit).to_contain_text("Deletedclub")
    expect(row(page, "club")).to_have_count(0)


def logs_only_what_a_replacement_changes(page):
    audit = page.get_by_role("region", name="Audit log").locator("tbody tr").first
    use(page, "button", "Replace", row(page, "far"))
    page.get_by_text("More settings").click()
    for logged in ["confined", "no longer confined"]:
        use(page, "switch", "Reach only this login's domains")
        use(page, "button", "Save")
        expect(audit.locator("td").last).to_have_text(logged)
        use(page, "button", "Replace", row(page, "far"))
    press(page, "Escape")


def shows_a_change_that_failed(page):
    held = []
    page.route("**/api/browser/sessions/*", lambda route: held.append(route))
    use(page, "button", "Delete", row(page, "far"))
    dialog = page.get_by_role("dialog")
    use(page, "button", "Delete", dialog)
    while not held:
        page.wait_for_timeout(10)
    expect(dialog.get_by_role("button", name="Cancel")).to_be_disabled()
    press(page, "Escape", "Escape")
    held.pop().fulfill(status=503)
    expect(dialog.locator(".notice.bad")).to_be_visible()
    use(page, "button", "Cancel", dialog)

    page.route("**/api/browser/**", lambda route: route.fulfill(status=503))
    use(page, "switch", "Enabled", row(page, "far"))
    expect(page.locator(".notice.bad")).to_be_visible()
    expect(row(page, "far").get_by_role("switch", name="Enabled")).to_be_checked()
    page.unroute_all()


def shows_the_status(page):
    use(page, "link", "Status")
    figures = [r"^\d+$", r"^0 of \d+$", r"^0 of \d+$", r"^[1-9]\d*$"]
    expect(page.get_by_role("definition")).to_have_text([re.compile(text) for text in figures])
    expect(page.get_by_role("region", name="Pools")).to_contain_text("stealth")
    expect(page.get_by_role("region", name="Providers")).to_contain_text(
        re.compile(r"http.*%.* ms")
    )
    expect(page.get_by_role("region", name="Refusals at the gate")).to_contain_text(
        "Address denied"
    )


def follows_the_theme_and_signs_out(page):
    root = page.locator("html")
    expect(root).to_have_css("background-color", "rgb(246, 247, 249)")
    page.emulate_media(color_scheme="dark")
    expect(root).to_have_css("background-color", "rgb(15, 17, 22)")
    use(page, "button", "Light theme")
    expect(root).to_have_css("background-color", "rgb(246, 247, 249)")
    use(page, "button", "Sign out")
    expect(page.get_by_label("Admin token")).to_be_focused()
    assert page.evaluate("sessionStorage.length") == 0


with chromium.launch() as browser:
    page = browser.new_page()
    page.set_default_timeout(PATIENCE_MS)
    expect.set_options(timeout=PATIENCE_MS)
    troubles, requests = [], []
    page.on("pageerror", troubles.append)
    page.on("dialog", troubles.append)
    # The flows provoke these statuses, which Chromium logs. A breach of the policy is logged too.
    provoked = re.compile("of (401|422|503)")
    page.on("console", lambda said: provoked.search(said.text) or troubles.append(said))
    page.on("request", lambda request: requests.append(request.url))

    signs_in_with_the_admin_token_only(page)
    shows_attempts_and_keeps_content_text(page)
    adds_logins_by_paste_and_by_upload(page)
    tests_replaces_and_uses_a_login(page)
    switches_and_deletes_a_login(page)
    logs_only_what_a_replacement_changes(page)
    shows_a_change_that_failed(page)
    shows_the_status(page)
    follows_the_theme_and_signs_out(page)

    assert troubles == [], troubles
    assert all(url.startswith(FACTS["console"]) for url in requests), requests
