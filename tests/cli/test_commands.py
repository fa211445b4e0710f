import io
import json
import subprocess
import sys

import pytest
from rich.console import Console

import toys
from memhub import Turn, read_json
from memhub.cli.output import Page
from toys import run_memhub

pytestmark = pytest.mark.libraries

KILN = '''
import memhub

print("noise on import")

class KilnSettings(memhub.Settings):
    cone: str = ""

class Plugin:
    private = True

    def __init__(self, settings: KilnSettings, host):
        self.cone, self.home = settings.cone, host.home

    @memhub.hookimpl
    def memhub_prefetch(self, query, explain):
        print("noise in a hook")
        explain("looked at the kiln")
        if "kiln" in query:
            return [memhub.Item("Fired at 1220 °C.", "log"), memhub.Item("x" * 20_000, "manual")]

    @memhub.hookimpl
    def memhub_tools(self):
        return [self.kiln_cone]

    @memhub.tool(read_only=True)
    def kiln_cone(self, plus: int = 0) -> dict:
        """Tell the cone. It is a number."""
        return {"cone": int(self.cone or 0) + plus}

    @memhub.hookimpl
    def memhub_questions(self):
        return [memhub.Question("cone", "Which cone?", self.cone, answered=bool(self.cone))]

    @memhub.hookimpl
    def memhub_setup(self, answers):
        memhub.update_json(self.home / "kiln.json", answers)

    @memhub.hookimpl
    def memhub_index(self, progress):
        progress("shelves", 1, 1)
        (self.home / "indexed").touch()

    @memhub.hookimpl
    def memhub_turn(self, turn):
        (self.home / "turn").write_text(turn.user)
'''
BLOCK = "## [kiln]\nlog\nFired at 1220 °C."


@pytest.fixture(autouse=True)
def kiln(home, site):
    toys.install(site, "kiln", KILN)
    toys.only_toys(home)


def as_json(*arguments):
    return json.loads(run_memhub(*arguments, "--json").stdout)


def test_prefetch_prints_exactly_the_block_or_nothing():
    assert run_memhub("prefetch", "the kiln").stdout == f"{BLOCK}\n"
    assert run_memhub("prefetch", "-", input="\ufeffthe kiln").stdout == f"{BLOCK}\n"
    assert run_memhub("prefetch", "thanks").stdout == ""
    assert as_json("prefetch", "the kiln")["text"] == BLOCK


def test_explain_shows_time_share_notes_and_what_was_left_out():
    output = run_memhub("prefetch", "the kiln", "--explain").stdout
    for expected in (" ms", "0%", "1 of 2", "looked at the kiln", "no room in the budget"):
        assert expected in output
    assert "\x1b" not in output


def test_a_five_megabyte_message_is_refused():
    done = run_memhub("prefetch", "-", input="word " * 1_000_000, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "limit of 200,000 characters" in done.stderr


def test_prefetch_can_try_the_rules_as_someone_else():
    guest = ("--platform", "telegram", "--chat-type", "dm", "--user-id", "7")
    output = run_memhub("prefetch", "the kiln", "--explain", *guest).stdout
    assert "1220" not in output
    assert '"owners": ["telegram:7"]' in output
    assert as_json("status")["kept_out"] is None


def test_why_shows_real_turns_only(make_hub):
    run_memhub("prefetch", "only a try")
    assert "No turn is on record" in run_memhub("why").stdout
    hub = make_hub(toys.Says("a fact", "a fact"))
    hub.prefetch("a real question")
    hub.stop()
    assert "a duplicate of an earlier item" in run_memhub("why", "--detail").stdout
    assert [turn["query"] for turn in as_json("why")["turns"]] == ["a real question"]


def test_tools_are_listed_and_called():
    assert "Tell the cone" in run_memhub("tools").stdout
    listed = {tool["name"]: tool["read_only"] for tool in as_json("tools")}
    assert listed == {"kiln_cone": True, "memhub_forget": False}
    assert json.loads(run_memhub("call", "kiln_cone", '{"plus": 2}').stdout) == {"cone": 2}


@pytest.mark.parametrize("arguments", [("nope",), ("kiln_cone", "{"), ("kiln_cone", '{"x": 1}')])
def test_a_failed_call_prints_an_error_object_and_exits_1(arguments):
    done = run_memhub("call", *arguments, check=False)
    assert (done.returncode, list(json.loads(done.stdout))) == (1, ["error"])


def test_disable_and_enable_keep_the_files_comments(home):
    path = home / "memhub.json"
    path.write_text(f"// mine\n{path.read_text()}")
    run_memhub("disable", "kiln")
    assert as_json("status")["plugins"]["kiln"]["state"] == "disabled"
    run_memhub("enable", "kiln")
    assert as_json("status")["plugins"]["kiln"]["state"] == "on"
    assert path.read_text().startswith("// mine")


@pytest.mark.parametrize("command", ["enable", "disable", "setup", "retry"])
def test_an_unknown_name_changes_nothing(home, command):
    done = run_memhub(command, "klin", check=False)
    assert (done.returncode, "Did you mean `kiln`?" in done.stderr) == (1, True)
    assert "klin" not in read_json(home / "memhub.json")["plugins"]


def test_setup_asks_and_stores_and_index_runs(home):
    run_memhub("setup", "kiln", input="6\n")
    assert "Saved." in run_memhub("setup", "kiln").stdout
    assert read_json(home / "kiln.json") == {"cone": "6"}
    assert "kiln: up to date" in run_memhub("index").stdout
    assert (home / "indexed").exists()


def test_status_names_a_plugin_that_fails_to_import_with_the_fix(site):
    toys.install(site, "cracked", "import not_installed_anywhere")
    output = run_memhub("status").stdout
    assert "No module named 'not_installed_anywhere'" in output
    assert "memhub disable cracked" in output


@pytest.mark.parametrize("command", [["status"], ["why"], ["prefetch", "kiln"], ["tools"]])
def test_broken_settings_are_named_by_every_command(home, command):
    (home / "memhub.json").write_text('{"budget_chars": "lots"}')
    done = run_memhub(*command, check=False)
    assert done.returncode == 1
    assert "memhub.json: `budget_chars`" in done.stdout + done.stderr


def test_retry_delivers_what_a_chat_left(make_hub, home):
    class Missing(toys.Keeps):
        def __init__(self):
            raise ImportError("gone")

    make_hub({"kiln": Missing}, id="s").turn(Turn("left behind", "ok"))
    assert as_json("status")["plugins"]["kiln"]["waiting"] == 1
    assert as_json("retry")["delivered"] == 1
    assert (home / "turn").read_text() == "left behind"


def test_a_home_that_does_not_exist_is_not_created(tmp_path):
    done = run_memhub("--home", tmp_path / "typo", "status", check=False)
    assert "is not a folder" in done.stderr
    assert not (tmp_path / "typo").exists()


def test_at_a_terminal_a_notes_text_is_neither_markup_nor_control_codes():
    screen = io.StringIO()
    page = Page(Console(file=screen, width=80))
    page.table(["item"], [["[red]alert[/red] \x1b[2J"]])
    page.line("[/bold] \x1b]0;title\x07")
    assert "[red]alert[/red]" in screen.getvalue()
    assert "\x1b" not in screen.getvalue()


def test_help_loads_nothing_heavy():
    # Older versions of typer import rich themselves.
    probe = (
        "import sys, typer\n"
        "heavy = {'pydantic', 'pluggy', 'rich', 'mcp'} - set(sys.modules)\n"
        "import memhub.cli.app\n"
        "print(heavy & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "set()"


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on a file's size")
def test_a_full_disk_is_a_one_line_error_and_the_settings_stay(home):
    import resource

    before = (home / "memhub.json").read_bytes()
    done = subprocess.run(
        [sys.executable, "-B", "-m", "memhub", "enable", "bridge"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
        capture_output=True,
        text=True,
    )
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "File too large" in line, "Free some space" in line) == (1, True, True)
    assert (home / "memhub.json").read_bytes() == before
