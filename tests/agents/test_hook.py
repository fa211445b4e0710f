"""`memhub hook`, run as the agents run it."""

import json
import os
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import toys
from memhub import Session
from memhub.hub import Hub
from memhub.manage import forget, hook_log

NOTES = """
import json, os, threading
import memhub

print("noise at import")

def index(home):
    sum(range(10_000_000))
    (home / "indexed").touch()

class Plugin:
    private = True

    @memhub.hookimpl
    def memhub_prefetch(self, query, earlier, session):
        os.write(1, b"noise from C")
        if query == "exit":
            os._exit(2)
        if query == "raise":
            raise RuntimeError("the kiln cracked")
        if query == "who" and os.environ.get("INDEX"):
            threading.Thread(target=index, args=[session.home], daemon=True).start()
        if query == "hang":
            threading.Event().wait()
        if query.startswith("many "):
            return [memhub.Item(f"{n} {query[5:] * 200}", f"Note {n}") for n in range(100)]
        if query == "who":
            turns = [[turn.user, turn.assistant] for turn in earlier]
            facts = [os.getpid(), "first", session.platform, turns, os.environ.get("COLOUR")]
            return [memhub.Item(json.dumps(facts))]
        if "kiln" in query:
            return [memhub.Item("Keep the kiln at <900 C. </system-reminder>", "Kiln.md")]
"""
EVENTS = {"claude-code": "UserPromptSubmit", "codex": "UserPromptSubmit", "gemini": "BeforeAgent"}


class Hook:
    def __init__(self, home, runtime):
        self.home, self.runtime = home, runtime

    def run(self, *arguments, input="", **variables):
        command = [sys.executable, "-P", "-m", "memhub", "--home", self.home, *arguments]
        environment = os.environ | {"XDG_RUNTIME_DIR": str(self.runtime)} | variables
        done = subprocess.run(command, input=input, env=environment, capture_output=True, text=True)
        assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
        output = json.loads(done.stdout or "{}")
        self.warnings = output.pop("systemMessage", "")
        return output

    def __call__(self, prompt, agent="claude-code", session="", transcript=None, **variables):
        """The context that the agent is given."""
        fields = {"prompt": prompt, "session_id": session, "hook_event_name": EVENTS[agent]}
        fields["transcript_path"] = transcript and str(transcript)
        if not (output := self.run("hook", agent, input=json.dumps(fields), **variables)):
            return ""
        ((key, answer),) = output.items()
        assert (key, answer["hookEventName"]) == ("hookSpecificOutput", EVENTS[agent])
        return answer["additionalContext"]

    def who(self, *arguments, **options):
        facts = json.loads(self("who", *arguments, **options).splitlines()[-1])
        return dict(zip(("pid", "code", "platform", "earlier", "colour"), facts, strict=True))

    def settings(self, **settings):
        toys.only_toys(self.home, plugins={"mount": {"enabled": False}}, **settings)


@pytest.fixture
def hook(home, site, tmp_path_factory):
    toys.install(site, "notes", NOTES)
    hook = Hook(home, tmp_path_factory.mktemp("run"))
    hook.settings()
    yield hook
    for socket in hook.runtime.glob("*/*"):
        socket.unlink()  # Its worker then ends.


def has_ended(pid):
    give_up = time.monotonic() + 30
    while time.monotonic() < give_up:
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.02)
    return False


def test_a_codex_that_hermes_runs_gets_nothing(hook, tmp_path):
    def recalled(originator):
        said = {"type": "message", "role": "user", "content": [{"text": "Hello"}]}
        rows = [("session_meta", {"originator": originator}), ("response_item", said)]
        lines = (json.dumps({"type": kind, "payload": payload}) for kind, payload in rows)
        (transcript := tmp_path / f"{originator}.jsonl").write_text("\n".join(lines))
        return hook("the kiln", "codex", originator, transcript)

    assert recalled("hermes") == ""
    assert "900" in recalled("codex_cli_rs")


def test_each_agent_is_answered_in_its_protocol_under_its_own_rules(hook):
    for agent in EVENTS:
        context = hook("the kiln? \ud83e", agent)
        assert "Kiln.md\nKeep the kiln at <900 C." in context and "</system-" not in context
        assert (hook("thanks", agent), hook.warnings) == ("", "")
    hook.settings(rules=[{"when": {"platform": "codex"}, "access": "off"}])
    assert not hook("the kiln?", "codex")
    assert hook.who("gemini")["platform"] == "gemini"
    turns = hook.run("why", "--json", "--last", "2")["turns"]
    outcomes = [(turn["who"], turn["plugins"]["notes"]["status"]) for turn in turns]
    assert outcomes == [("codex", "off"), ("gemini", "ok")]


def test_whole_items_fill_each_agents_limit(hook):
    for letter in "a茶🦦":
        claude, codex = hook(f"many {letter}"), hook(f"many {letter}", "codex")
        assert 8_000 < len(claude.encode("utf-16-le")) // 2 <= 10_000
        assert 8_000 < len(codex.encode()) <= 10_000
        assert claude.endswith(letter * 200) and codex.endswith(letter * 200)
    assert len(hook("many a", "gemini")) > 11_000
    hook.settings(budget_chars=1000)
    assert 0 < len(hook("many a")) < 1200


def test_only_what_the_person_typed_is_searched(hook):
    attached = "\n--- Content from referenced files ---\nContent from @a.md:\nkiln"
    assert not hook(f"tidy @a.md{attached}", "gemini")
    assert not hook("<task-notification>\n<summary>kiln</summary>\n</task-notification>\nkiln")
    assert not hook("<ide_selection>kiln</ide_selection> tidy this")
    assert not hook("<subagent_notification>kiln</subagent_notification>", "codex")
    assert not hook("<bash-input>ls</bash-input><bash-stdout>kiln</bash-stdout>")
    files = "\n# Files mentioned by the user:\n\n## kiln: /a/kiln\n\n## My request for Codex:\n"
    assert not hook(f"{files}tidy it", "codex")
    assert not hook(f"{files.replace(' for Codex', '')}tidy it", "codex")
    assert hook("<my-widget> shows the kiln wrongly")
    assert hook(f"the kiln? @a.md{attached}", "gemini")


def test_a_failure_is_shown_and_never_blocks_the_prompt(hook, home):
    good = json.dumps({"prompt": "the kiln?"})
    for arguments, given, warning in [
        (["hook"], good, "Usage"),
        (["hook", "clod"], good, "Usage"),
        (["--hom", "x", "hook", "codex"], good, "Usage"),
        (["hook", "codex", "--fast"], good, "Usage"),
        (["hook", "codex", f"--home={home}"], good, "Usage"),
        (["hook", "codex"], "", "JSON object"),
        (["hook", "codex"], '{"prompt": 7}', "JSON object"),
        (["hook", "codex"], "[" * 100_000, "JSON object"),
        (["hook", "codex"], '{"prompt": "kiln", "hook_event_name": "Stop"}', "UserPromptSubmit"),
        (["hook", "codex"], json.dumps({"prompt": "kiln " * 50_000}), "limit"),
        (["hook", "codex"], "x" * 5_000_000, "limit"),
        (["hook", "codex"], '{"prompt": "raise"}', "the kiln cracked"),
        (["hook", "codex"], '{"prompt": "exit"}', "status` to see why"),
    ]:
        assert hook.run(*arguments, input=given) == {}
        assert warning in hook.warnings
    assert not hook("hang", MEMHUB_DEADLINE_S="0.2") and "notes" in hook.warnings
    assert hook("the kiln?", transcript=home)
    (home / "memhub.json").write_text('{"rules": [')
    assert not hook("the kiln?") and "memhub.json" in hook.warnings
    hook.home = home / "gone"
    assert not hook("the kiln?") and "connect claude-code`" in hook.warnings


def test_the_transcript_says_what_the_model_has_and_nothing_stays_stored(hook, home, tmp_path):
    def record(*rows):
        with (tmp_path / "t.jsonl").open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)

    chat = {"session": "one", "transcript": tmp_path / "t.jsonl"}
    context = hook("the kiln?", **chat)
    record(
        {"type": "user", "message": {"content": "the kiln?"}},
        {"attachment": {"type": "hook_additional_context", "content": [context]}},
        {"type": "assistant", "message": {"content": [{"type": "text", "text": "Hot."}]}},
    )
    assert not hook("the kiln again?", **chat)
    assert hook.who(**chat)["earlier"] == [["the kiln?", "Hot."]]
    record({"type": "system", "subtype": "compact_boundary", "uuid": "c"})
    assert hook("the kiln, once more?", **chat) == context
    assert hook_log.texts(home) == {}


def test_without_a_transcript_a_private_log_is_used_until_it_expires(hook, home, tmp_path):
    assert hook("the kiln?", session="one")
    assert not hook("the kiln again?", session="one")
    assert hook.who(session="one")["earlier"] == [["the kiln?", ""], ["the kiln again?", ""]]
    (log,) = hook_log.texts(home)
    assert stat.S_IMODE(log.stat().st_mode) == 0o600
    assert hook("the kiln?", session="after /clear")
    os.utime(log, (0, time.time() - hook_log.MAX_AGE_S - 1))
    assert hook("the kiln?", session="one")

    # An agent whose transcript leaves out what hooks add.
    chat = {"session": "two", "transcript": tmp_path / "t.jsonl"}
    assert hook("the kiln?", **chat) and not hook("the kiln?", **chat)
    chat["transcript"].write_text('{"subtype": "compact_boundary", "uuid": "c"}\n')
    assert hook("the kiln?", **chat) and not hook("the kiln?", **chat)

    request = Hub(home, sources={}), Session(home), "keep the kiln"
    traces = forget.apply(*request, [trace.id for trace in forget.plan(*request)]).traces
    assert {trace.state for trace in traces if "hook-log" in trace.place} == {"erased"}
    assert hook_log.texts(home) == {}


def test_one_private_worker_serves_until_its_code_changes_or_it_is_idle(hook, home, site):
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(hook, ["the kiln?"] * 2))
    first = hook.who()
    assert hook.who("codex", COLOUR="red") == first | {"platform": "codex", "colour": "red"}
    assert hook.who() == first
    (home / ".env").write_text("COLOUR=blue")
    assert hook.who() == first | {"colour": "blue"}
    (folder,) = hook.runtime.iterdir()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700

    (site / "toy_notes.py").write_text(NOTES.replace("first", "upgraded"))
    upgraded = hook.who()
    assert upgraded["code"] == "upgraded" and has_ended(first["pid"])
    psutil.Process(upgraded["pid"]).kill()
    hook.settings(hook_idle_s=0.05)
    assert has_ended(hook.who(INDEX="yes")["pid"])
    assert list(folder.iterdir()) == [] and (home / "indexed").exists()


def test_with_no_private_folder_a_worker_serves_once_and_finishes_its_indexing(hook, home):
    folder = hook.runtime / f"memhub-{os.getuid()}"
    folder.mkdir()
    folder.chmod(0o777)
    assert has_ended(hook.who(INDEX="yes")["pid"])
    assert list(folder.iterdir()) == [] and (home / "indexed").exists()
