"""Every command follows Hermes's active profile, and advises commands that work where they are."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import toys
from memhub import ToolError, hookimpl, qualify_commands
from memhub.hermes import slot
from toys import run_memhub


@pytest.fixture
def work(home):
    (profile := home / "profiles/work").mkdir(parents=True)
    toys.only_toys(profile)
    toys.only_toys(home)
    return profile


@pytest.fixture
def bare_path(tmp_path, monkeypatch):
    """A PATH that has neither memhub nor Hermes."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder))
    return folder


def shell(command):
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout


def test_the_active_profile_is_followed_unless_a_home_is_named(home, work):
    def home_of(*arguments):
        return json.loads(run_memhub(*arguments, "status", "--json").stdout)["home"]

    (home / "active_profile").write_text("work\n")
    assert home_of() == str(work)
    assert home_of("--home", home) == str(home)


def test_advice_runs_as_it_is_and_in_the_same_profile(home, work, bare_path):
    advice = run_memhub("--home", work, "setup", "bridge", check=False).stderr
    shell(re.search("`(.* enable bridge)`", advice)[1])
    assert json.loads((work / "memhub.json").read_text())["plugins"]["bridge"]["enabled"]
    assert not json.loads((home / "memhub.json").read_text())["plugins"]["bridge"]["enabled"]


@pytest.mark.hermes
@pytest.mark.recent_hermes
def test_once_installed_advice_goes_through_hermes_even_for_a_plugins_program(
    home, work, bare_path, tmp_path, monkeypatch
):
    (bare_path / "hermes").symlink_to(Path(sys.executable).with_name("hermes"))
    monkeypatch.setenv("HOME", str(tmp_path))
    for each in (home, work):
        slot.write_shim(each)
        slot.set_provider(each, "memhub")
    assert qualify_commands("`memhub index`", home) == "`hermes memhub index`"
    (home / "active_profile").write_text("work")
    assert qualify_commands("`memhub index`", home) == "`hermes -p default memhub index`"
    advice = qualify_commands("`mindpouch setup --vault DIR`", work)
    assert advice == "`hermes -p work memhub run mindpouch setup --vault DIR`"
    shell(advice.strip("`").replace("DIR", str(bare_path)))
    assert str(bare_path) in (work / "mindpouch/config.json").read_text()


def test_a_tools_error_is_qualified_but_a_persons_text_is_not(make_hub, bare_path):
    class Notes:
        @hookimpl
        def memhub_tools(self):
            return [self.notes_read]

        def notes_read(self, fail: bool) -> dict:
            """Read a note."""
            if fail:
                raise ToolError("Run `memhub index`.")
            return {"text": "Run `memhub index`."}

    hub = make_hub(Notes())
    assert json.loads(hub.call("notes_read", {"fail": False})) == {"text": "Run `memhub index`."}
    error = json.loads(hub.call("notes_read", {"fail": True}))["error"]
    assert f"{os.path.basename(sys.executable)} -m memhub index`" in error
