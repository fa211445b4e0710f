"""The tab, in Hermes's real dashboard and a real browser. All the tests share one of each."""

import json
import os
import re
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

import memhub
import toys
from memhub.hermes import slot
from memhub.hub import Hub
from memhub.manage import muting
from scripted_hermes import activate, offline_environment

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = [pytest.mark.browser, pytest.mark.hermes, pytest.mark.recent_hermes]

GUARD = Path(__file__).parents[1] / "support/guard"
CONTRAST = Path(__file__).with_name("contrast.js").read_text()
MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'
NOTE = "Pottery/Raku <img src=x onerror=window.ran=1>.md"
DIARY = """
import os
import memhub

class Plugin:
    def __init__(self, host):
        self.home = host.home

    @memhub.hookimpl
    def memhub_check(self):
        return [memhub.Problem(f"Its key is {os.environ.get('DIARY_KEY')}.", "Run `diary login`.")]

    @memhub.hookimpl
    def memhub_write(self, write):
        (self.home / "diary.txt").write_text(write.content)
"""


class Down:
    @memhub.hookimpl
    def memhub_write(self):
        raise memhub.MemhubError("The diary is away.")


def furnish(home):
    """Make the example home as it is after two turns, with a waiting write and things to review."""
    toys.example_home(home)
    (home / "memhub.json").write_text('{"embedding_model": ""}')
    (home / ".env").write_text("DIARY_KEY=the-main-one\n")
    (home / "vault" / NOTE).write_text(f"Raku pots cool in a bin of sawdust. {MARKUP}\n")
    memhub.write_text(home / "memories/USER.md", "Drinks oolong\n§\nOwns a cat")
    for number, fact in enumerate(("Mia avoids sesame", "Glazing is on Mondays")):
        head = f"mindpouch: note\nid: n-{number}\ncreated: {date.today()}\nquote: oh, {fact}"
        memhub.write_text(home / f"vault/Mindpouch/Notes/{number}.md", f"---\n{head}\n---\n{fact}")
    activate(home)
    slot.enable_plugins(home, ["memhub"])
    hub = Hub(home, door="hermes")
    hub.collect("memhub_index", progress=lambda *step: None)
    hub.start(memhub.Session(home, "chat"))
    hub.system_prompt(), hub.tools()
    for message in (
        "How do I deploy the staging site?",
        f"How do raku pots cool in sawdust? {MARKUP}",
    ):
        hub.prefetch(message)
    hub.call("mindpouch_remember", {"content": f"Wedging takes ten minutes. {MARKUP}"})
    hub.call("mindpouch_ask", {"question": "Is borax safe?"})
    hub.call("mindpouch_propose_relationships")
    hub.stop()
    hub = Hub(home, door="hermes", sources={"diary": Down}, overrides={"deadline_s": 0.1})
    hub.start(memhub.Session(home, "chat"))
    hub.write(memhub.Write("add", "memory", "Likes tea"))
    hub.stop()


@pytest.fixture(scope="module")
def main_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("dashboard") / "home"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HERMES_HOME", str(home))
        furnish(home)
    (home / "profiles/work").mkdir(parents=True)
    toys.only_toys(home / "profiles/work")
    return home


@pytest.fixture(scope="module")
def address(main_home):
    toys.install(site := main_home.parent / "site", "diary", DIARY)
    environment = offline_environment(main_home, "http://127.0.0.1:9/v1")
    environment = {k: v for k, v in environment.items() if not k.lower().endswith("_proxy")}
    environment |= {"HOME": str(main_home.parent), "PYTHONPATH": f"{site}{os.pathsep}{GUARD}"}
    command = [sys.executable, "-P", "-u", "-m", "hermes_cli.main", "dashboard", "--no-open"]
    command += ["--skip-build", "--port", "0"]
    options = {"env": environment, "cwd": main_home, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **options) as server:
        try:
            ready = (re.search(r"READY port=(\d+)", line) for line in server.stdout)
            yield f"http://127.0.0.1:{next(filter(None, ready))[1]}"
        finally:
            server.kill()


@pytest.fixture(scope="module")
def page(address):
    from playwright.sync_api import sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium") or pytest.fail("These tests need chromium on PATH.")
        loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        arguments = [loopback_only, "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=chromium, args=arguments)
        page = browser.new_page(locale="en-GB", reduced_motion="reduce")
        page.set_default_timeout(60_000)
        page.goto(f"{address}/skills")
        page.get_by_role("link", name="memhub").click()
        yield page
        browser.close()


@pytest.fixture
def screen(page):
    """Yield a function that opens a screen. Afterwards, check that no text became markup."""
    errors, tab = [], page.locator(".memhub")
    page.on("pageerror", note := lambda error: errors.append(error))

    def open_screen(name):
        tab.get_by_role("tab", name=name).click()
        return tab

    yield open_screen
    page.remove_listener("pageerror", note)
    assert (errors, page.evaluate("window.ran"), tab.locator("img, script").count()) == (
        [],
        None,
        0,
    )


def press(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def ask(within, label, text):
    within.get_by_placeholder(label).fill(text)
    within.get_by_placeholder(label).press("Enter")


def row(within, text):
    return within.locator(".memhub-row", has_text=text).first


def check_looks(tab):
    """Check that the screen fits a phone, and has enough contrast in the dark and the light."""
    page = tab.page
    page.set_viewport_size({"width": 360, "height": 740})
    overflows = tab.evaluate("tab => tab.scrollWidth > tab.clientWidth || tab.clientWidth > 360")
    page.set_viewport_size({"width": 1280, "height": 720})
    faint = []
    for theme in ("Nous Blue", "Hermes Teal"):
        page.get_by_role("button", name="Switch theme").click()
        page.get_by_role("option", name=theme).first.click()
        page.wait_for_function("!document.getAnimations().some(a => a instanceof CSSTransition)")
        faint += tab.evaluate(CONTRAST)
    assert (overflows, faint) == (False, [])


def test_health_gives_fixes_switches_plugins_and_retries_writes(screen, main_home):
    tab = screen("Health")
    expect(row(tab, "diary")).to_contain_text("Its key is the-main-one. Run diary login.")
    expect(row(tab, "diary")).to_contain_text("1 write waiting")
    check_looks(tab)
    press(tab, "Retry writes")
    expect(tab).to_contain_text("Delivered: 1.")
    expect(tab).not_to_contain_text("The diary is away.")
    assert (main_home / "diary.txt").read_text() == "Likes tea"
    press(tab, "Switch off diary")
    expect(row(tab, "diary")).to_contain_text("disabled")
    assert memhub.read_json(main_home / "memhub.json")["plugins"] == {"diary": {"enabled": False}}
    expect(tab).not_to_contain_text("Delivered")
    for name in ("Try", "Turns", "Review"):
        expect(screen(name)).to_contain_text("diary is switched off.")
    press(screen("Health"), "Switch on diary")
    expect(row(tab, "diary")).to_contain_text("Its key is")


def test_a_note_is_muted_from_a_turn_and_a_trial_shows_it(screen, main_home):
    message = "Raku in a sawdust bin?"
    ask(tab := screen("Try"), "A message", message)
    expect(tab.locator("pre")).to_contain_text(MARKUP)
    check_looks(tab)
    turn = screen("Turns").locator(".memhub-turn").first
    expect(turn.locator("summary")).to_contain_text(MARKUP)
    expect(row(turn, NOTE).locator(".memhub-tag")).to_have_text("quoted")
    press(turn, f"Mute {NOTE}")
    expect(tab.get_by_role("region", name="Muted")).to_contain_text(NOTE)
    assert muting.muted(main_home) == [muting.Mute("mindpouch", NOTE)]
    ask(tab, "A note or a skill", NOTE)
    expect(tab.get_by_role("region", name="Why did it")).to_contain_text("memhub unmute")
    expect(row(tab, message).locator(".memhub-tag")).to_have_text(["injected", "trial"])
    check_looks(tab)
    ask(screen("Try"), "A message", message)
    expect(tab).to_contain_text("Nothing would be injected.")
    press(screen("Turns").get_by_role("region", name="Muted"), f"Unmute {NOTE}")
    expect(tab).to_contain_text("Nothing is muted.")


def test_cost_is_charted_by_plugin_with_the_commands_figures(screen, main_home):
    report = json.loads(toys.run_memhub("--home", main_home, "cost", "--json").stdout)
    tab = screen("Cost")
    expect(tab).to_contain_text(f"added {report['chars']:,} characters")
    press(tab, "7 days")
    expect(tab.locator(".memhub-bar")).to_have_count(7)
    bar = tab.get_by_role("img", name=f"mindpouch: {report['plugins']['mindpouch']['chars']:,}")
    heights = [piece.bounding_box()["height"] for piece in bar.locator("div").all()]
    sizes = [report["plugins"].get(name, {}).get("chars") for name in report["order"]]
    shares = [size / report["chars"] for size in sizes if size]
    assert [height / sum(heights) for height in heights] == pytest.approx(shares, abs=0.01)
    expect(tab.get_by_role("region", name="What cost most")).to_contain_text(NOTE)
    check_looks(tab)
    tab.page.reload()
    expect(tab.locator(".memhub-bar")).to_have_count(7)


def test_a_note_is_pinned_and_unpinned(screen, main_home):
    ask(tab := screen("Pins"), "A note, or", "No such note")
    expect(tab.get_by_role("alert")).to_contain_text("No note, folder, skill or chat is called")
    ask(tab, "A note, or", NOTE)
    expect(row(tab, NOTE)).to_contain_text(MARKUP)
    assert memhub.read_json(main_home / "memhub.json")["pinned"] == {"mindpouch": [NOTE]}
    check_looks(tab)
    press(tab, f"Unpin {NOTE}")
    expect(tab).to_contain_text("Pins take 0 of 2,000 characters.")


def test_what_was_learned_is_kept_edited_discarded_and_undone(screen, main_home):
    note = main_home / "vault/Mindpouch/Notes/0.md"
    tab = screen("Review")
    learned, decided = (tab.get_by_role("region", name=name) for name in ("Learned", "Decided"))
    expect(learned.locator("q")).to_have_text(
        ["oh, Mia avoids sesame", "oh, Glazing is on Mondays"]
    )
    note.write_text(note.read_text() + "\n\n## Also\n\nAnd peanuts")
    press(row(learned, "sesame"), "keep")
    expect(learned.get_by_role("alert")).to_contain_text("has changed since it was shown")
    expect(learned).to_contain_text("## Also And peanuts")
    assert "reviewed: true" not in note.read_text()
    press(learned, "discard all 2")
    expect(decided.locator(".memhub-tag")).to_have_text(["discarded"] * 2)
    press(decided, "undo all 2")
    press(row(learned, "sesame"), "edit")
    tab.get_by_label("The new text").fill("Mia avoids tahini")
    check_looks(tab)
    press(learned, "Save")
    expect(decided).to_contain_text("Mia avoids tahini")
    press(decided, "undo")
    expect(learned).to_contain_text("And peanuts")


def test_notes_proposals_and_questions_are_reviewed(screen, main_home):
    def stored(folder):
        return "".join(map(memhub.read_text, (main_home / "vault/Mindpouch" / folder).glob("*.md")))

    tab = screen("Review")
    expect(row(tab, "Wedging")).to_contain_text(MARKUP)
    check_looks(tab)
    press(row(tab, "Wedging"), "keep")
    expect(row(tab, "Wedging")).to_contain_text("kept")
    press(row(tab, "Owns a cat"), "discard")
    press(row(tab, "Owns a cat"), "yes")
    expect(tab.get_by_role("button", name="yes", exact=True)).to_have_count(0)
    assert "Owns a cat" not in (main_home / "memories/USER.md").read_text()
    proposals = tab.get_by_role("button", name="accept")
    left = proposals.count() - 1
    press(tab, "accept")
    expect(proposals).to_have_count(left)
    ask(row(tab, "Is borax safe?"), "Your answer", "Only with gloves.")
    expect(tab.get_by_label("Your answer")).to_have_count(0)
    assert "reviewed: true" in stored("Notes")
    assert "Only with gloves." in stored("Notes")
    assert "status: accepted" in stored("Proposals")


def test_only_what_was_listed_and_ticked_is_erased(screen, main_home):
    entries = main_home / "memories/MEMORY.md"
    entries.write_text("The 🍵 tin of rooibos is red\n§\nBuys rooibos on Fridays")
    memhub.write_text(main_home / "profiles/work/memories/USER.md", "Likes rooibos")
    ask(tab := screen("Forget"), "The words to forget", "rooibos")
    expect(row(tab, "is red").locator("mark")).to_have_text("rooibos")
    expect(row(tab, "The profile work")).to_contain_text("work forget TEXT")
    expect(row(tab, "diary").get_by_role("checkbox")).not_to_be_checked()
    check_looks(tab)
    tab.get_by_label("The words to forget").fill("a")
    expect(tab.get_by_role("button", name="Erase for good")).to_have_count(0)
    press(tab, "Find")
    expect(tab.get_by_role("alert")).to_contain_text("three letters")
    ask(tab, "The words to forget", "rooibos")
    row(tab, "Fridays").get_by_role("checkbox").uncheck()
    entries.write_text(entries.read_text() + "\n§\nSaved rooibos later")
    press(tab, "Erase for good")
    expect(row(tab, "is red").locator(".memhub-tag")).to_have_text("erased")
    assert entries.read_text().strip() == "Buys rooibos on Fridays\n§\nSaved rooibos later"


def test_a_failure_says_what_to_do_and_can_be_tried_again(screen, main_home):
    settings = (file := main_home / "memhub.json").read_text()
    screen("Try")
    file.write_text('{"budget_chars": "lots"}')
    try:
        tab = screen("Cost")
        expect(tab.get_by_role("alert")).to_contain_text("memhub.json: budget_chars: should be")
    finally:
        file.write_text(settings)
    press(tab, "Try again")
    expect(tab).to_contain_text("memhub added")


def test_the_profile_switcher_decides_which_home_is_acted_on(screen, page, main_home):
    def switch_to(name):
        page.get_by_role("combobox").first.click()
        page.get_by_role("option", name=name).click()

    before = (main_home / "memhub.json").read_text()
    screen("Health")
    switch_to("work")
    try:
        # Hermes's own link drops the profile from the address, while Hermes goes on showing it.
        page.get_by_role("link", name="memhub").click()
        assert "profile=" not in page.url
        expect(screen("Try")).to_contain_text("Profile: work")
        tab = screen("Health")
        expect(row(tab, "diary")).to_contain_text("Its key is None.")
        press(tab, "Switch off diary")
        expect(row(tab, "diary")).to_contain_text("disabled")
        expect(screen("Turns")).to_contain_text("No turn is on record yet. Chat with your agent")
    finally:
        switch_to("default")
    expect(row(tab, "diary")).to_contain_text("Its key is the-main-one.")
    work = memhub.read_json(main_home / "profiles/work/memhub.json")
    assert work["plugins"]["diary"] == {"enabled": False}
    assert (main_home / "memhub.json").read_text() == before


def test_every_route_needs_the_dashboards_sign_in_and_checks_its_input(address, page):
    from memhub.dashboard.routes import router

    def status(path, method, token=""):
        headers = {"Content-Type": "application/json", "X-Hermes-Session-Token": token}
        body = b"{}" if method == "POST" else None
        try:
            with urlopen(Request(f"{address}/api/plugins/memhub{path}", body, headers)) as answer:
                return answer.status
        except HTTPError as error:
            return error.code

    assert {status(route.path, *route.methods) for route in router.routes} == {401}
    token = page.evaluate("window.__HERMES_SESSION_TOKEN__")
    asked = [
        "/muted",
        "/cost?days=many",
        "/muted?home=/",
        "/muted?profile=gone",
        "/muted?profile=..",
    ]
    assert [status(path, "GET", token) for path in asked] == [200, 400, 400, 404, 404]
    assert status("/forget", "POST", token) == 400
