"""What memhub does on Windows, as far as that can be checked anywhere. `pwsh` runs the hook."""

import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

import toys
from memhub import write_text
from memhub.agents import command
from memhub.agents.connection import Connection
from memhub.api import files

WINDOWS = SimpleNamespace(platform="win32")
KILN = """
import memhub
class Plugin:
    @memhub.hookimpl
    def memhub_prefetch(self, query): return [f"You said {query}"]
"""


@pytest.fixture(autouse=True)
def windows(monkeypatch, person):
    monkeypatch.setattr(command, "sys", WINDOWS)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(person))


@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell")
def test_powershell_runs_the_hook_and_it_never_blocks_a_prompt(tmp_path, site, monkeypatch):
    (home := tmp_path / "O'Neil d’Arc $HOME (é)").mkdir()
    toys.only_toys(home, hook_idle_s=0)
    toys.install(site, "kiln", KILN)
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    monkeypatch.setenv("POWERSHELL_UPDATECHECK", "Off")
    monkeypatch.setenv("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")

    def run_hook():
        # Gemini CLI adds the second statement.
        line = command.hook_command(home, "gemini")
        line += "; if ($LASTEXITCODE) { exit $LASTEXITCODE }"
        prompt = '{"prompt": "茶 kiln"}'.encode()
        arguments = ["pwsh", "-NoProfile", "-NonInteractive", "-Command", line]
        return subprocess.run(arguments, input=prompt, capture_output=True)

    done = run_hook()
    context = json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]
    assert done.returncode == 0 and "You said 茶 kiln" in context
    (home / "plugins/memhub/lib").mkdir(parents=True)  # A bundle whose script is gone.
    assert run_hook().returncode == 1
    monkeypatch.setattr(sys, "executable", str(tmp_path / "removed/python"))
    assert run_hook().returncode == 1


@pytest.mark.parametrize("hooks", [[], [{"type": "command", "command": "memhub prefetch -"}]])
def test_claude_code_is_told_to_use_powershell_until_it_is_disconnected(home, person, hooks):
    before = json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": hooks}]}})
    (settings := person / "settings.json").write_text(before)
    connection = Connection(home, "claude-code")
    connection.connect(with_server=False)
    (hook,) = json.loads(settings.read_text())["hooks"]["UserPromptSubmit"][-1]["hooks"]
    assert hook["shell"] == "powershell" and hook["command"].startswith("& '")
    assert connection.plan(with_server=False) == []
    connection.disconnect()
    assert settings.read_text() == before


def test_a_file_is_replaced_once_another_process_has_closed_it(home, monkeypatch):
    refusals, replace = [PermissionError(13, "Access is denied")] * 2, os.replace

    def replace_as_windows(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    monkeypatch.setattr(files, "sys", WINDOWS)
    monkeypatch.setattr(os, "replace", replace_as_windows)
    write_text(home / "memhub.json", "{}")
    assert (home / "memhub.json").read_text() == "{}"
