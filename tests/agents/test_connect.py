import json
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

import toys
from memhub.hermes import slot
from memhub.hermes.install.record import InstallRecord

ON_FAILURE = ("||", "exit", "1")
MINE = {"hooks": [{"type": "command", "command": "echo mine"}]}
KILN = """
import memhub
class Plugin:
    @memhub.hookimpl
    def memhub_prefetch(self): return ["The kiln is booked on Friday."]
"""
SETTINGS = {
    "claude-code": {
        ".claude/settings.json": json.dumps({"hooks": {"UserPromptSubmit": [MINE]}}, indent=4),
        ".claude.json": '{"primaryApiKey":"kept-out-of-sight","mcpServers":{}}',
    },
    "codex": {".codex/config.toml": '# mine\n[mcp_servers.other]\ncommand = "kept-out-of-sight"'},
    "gemini": {".gemini/settings.json": '\ufeff{\r\n  "key": "kept-out-of-sight" // mine\r\n}\r\n'},
    "cursor": {".cursor/mcp.json": '{"mcpServers": {"memhub": {"url": "kept-out-of-sight"}}}'},
    "claude-desktop": {},
}
HOOKS = {
    "claude-code": (".claude/settings.json", "UserPromptSubmit"),
    "codex": (".codex/hooks.json", "UserPromptSubmit"),
    "gemini": (".gemini/settings.json", "BeforeAgent"),
}
SERVERS = {
    "claude-code": ".claude.json",
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/mcp.json",
    "claude-desktop": "**/Claude/claude_desktop_config.json",
}


@pytest.fixture(autouse=True)
def no_plugins(home):
    toys.only_toys(home, plugins={"mount": {"enabled": False}})


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in found}


def read(path):
    text = path.read_text("utf-8-sig").replace("// mine", "")
    return tomllib.loads(text) if path.suffix == ".toml" else json.loads(text)


@pytest.mark.parametrize("agent", SETTINGS)
def test_connecting_is_repeatable_and_disconnecting_restores_every_byte(
    memhub, person, home, agent
):
    write(person, SETTINGS[agent])
    assert "kept-out-of-sight" not in memhub("connect", agent, "--yes")
    start = [sys.executable, "-P", "-m", "memhub", "--home", str(home)]
    settings = read(next(person.glob(SERVERS[agent])))
    server = settings["mcp_servers" if agent == "codex" else "mcpServers"]["memhub"]
    assert [server["command"], *server["args"]] == [*start, "mcp", "--agent", agent]
    if agent in HOOKS:
        *mine, ours = read(person / HOOKS[agent][0])["hooks"][HOOKS[agent][1]]
        assert mine == [MINE] * (agent == "claude-code")
        assert shlex.split(ours["hooks"][0]["command"]) == [*start, "hook", agent, *ON_FAILURE]
    connected = files_in(person)
    assert "already connected" in memhub("connect", agent)
    assert files_in(person) == connected
    memhub("disconnect", agent)
    assert files_in(person) == SETTINGS[agent]
    assert list(home.glob("memhub/connections/*")) == []


def test_the_changes_are_shown_and_wait_for_a_yes(memhub, person):
    shown = memhub("connect", "codex", status=1, CODEX_HOME=str(person / "elsewhere"))
    assert str(person / "elsewhere/hooks.json") in shown and "hook codex" in shown
    assert "--yes" in shown and list(person.iterdir()) == []
    assert "trust the new hook" in memhub("connect", "codex", input="y\n")
    memhub("disconnect", "codex")
    assert list(person.iterdir()) == []


def test_what_changed_since_connecting_outlives_disconnecting(memhub, person, home):
    memhub("connect", "gemini", "--yes")
    settings = read(file := person / ".gemini/settings.json")
    settings["hooks"]["BeforeAgent"][0]["hooks"] += MINE["hooks"]
    file.write_text(json.dumps(settings | {"theme": "dark"}))
    (home / "memhub/connections/gemini.json").unlink()
    memhub("disconnect", "gemini")
    assert read(file) == {"hooks": {"BeforeAgent": [MINE]}, "theme": "dark"}
    assert "is not connected" in memhub("disconnect", "gemini")


def test_entries_made_by_hand_are_updated_stay_narrow_and_come_back(memhub, person):
    old_hook = {"hooks": [{"type": "command", "command": "memhub prefetch -", "timeout": 9}]}
    old_server = {"command": "/gone/memhub", "args": ["mcp", "--read-only"], "env": {"A": "b"}}
    files = {
        "dotfiles/settings.json": json.dumps(
            {"disableAllHooks": True, "hooks": {"UserPromptSubmit": [old_hook]}}
        ),
        ".claude.json": json.dumps({"mcpServers": {"memhub": old_server}}),
    }
    write(person, files)
    (person / ".claude").mkdir()
    (link := person / ".claude/settings.json").symlink_to(person / "dotfiles/settings.json")
    assert "No hook runs while `disableAllHooks`" in memhub("connect", "claude-code", "--yes")
    (((hook,),),) = (group.values() for group in read(link)["hooks"]["UserPromptSubmit"])
    assert "hook claude-code" in hook["command"] and hook["timeout"] == 9
    server = read(person / ".claude.json")["mcpServers"]["memhub"]
    assert (server["command"], server["args"][-3]) == (sys.executable, "--read-only")
    assert server["env"]["A"] == "b"
    memhub("disconnect", "claude-code")
    assert link.is_symlink() and files.items() <= files_in(person).items()


def test_one_broken_file_leaves_them_all_unchanged(memhub, person):
    write(person, files := {".claude.json": '{"mcpServers": []}'})
    assert ".claude.json: `mcpServers`" in memhub("connect", "claude-code", "--yes", status=1)
    assert files_in(person) == files
    assert "claude-code" in memhub("connect", "claude", status=1)


def test_a_person_without_hermes_gets_a_home_and_is_asked_before_anything_leaves_it(
    memhub, person, home
):
    (home / "memhub.json").unlink()
    home.rmdir()
    write(person, {"notes/Kiln.md": "The kiln is fired to cone six."})
    asked = memhub("connect", "cursor", input="y\n~/notes\n\n", MEMHUB_EMBEDDING_MODEL="")
    assert "public skill catalogs" in asked
    assert set(read(home / "skillsearch.json").values()) == {""}
    assert read(home / "mindpouch/config.json")["vault"] == str(person / "notes")


def test_a_bundles_hook_recalls_and_blocks_nothing_once_it_is_uninstalled(
    memhub, person, home, tmp_path
):
    slot.write_shim(home)
    lib = slot.shim_dir(home) / "lib"
    toys.install(lib, "kiln", KILN)
    (lib / "memhub").symlink_to(Path(slot.__file__).parents[1])
    InstallRecord(python=sys.executable, prefix=sys.prefix).save(home)
    memhub("connect", "codex", "--yes")
    (group,) = read(person / ".codex/hooks.json")["hooks"]["UserPromptSubmit"]
    hook = {"shell_line": group["hooks"][0]["command"], "input": '{"prompt": "kiln?"}'}
    assert "booked" in memhub(**hook, TMPDIR=str(tmp_path), MEMHUB_HOOK_IDLE_S="0")
    shutil.rmtree(slot.shim_dir(home))
    assert "booked" not in memhub(**hook, status=1)
    memhub("disconnect", "codex")
    assert list(person.iterdir()) == []
