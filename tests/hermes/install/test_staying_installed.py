"""What keeps memory from going off unnoticed: updates, cloned profiles, and running as root."""

import json
import os
import sys

import pytest
import yaml

import toys
from environments import run
from memhub import read_json, write_text
from memhub.cli.status import report
from memhub.hermes import slot
from memhub.hermes.install import ownership
from memhub.hub import Hub
from scripted_hermes import ANSWER, HermesChat
from toys import run_memhub

NOBODY = 65534
needs_root = pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="needs root")


@pytest.fixture(autouse=True)
def keywords_only(monkeypatch, isolated):
    monkeypatch.setenv("MEMHUB_EMBEDDING_MODEL", "")


def reply(chat):
    return chat.run("result = agent.run_conversation('hello there')['final_response']")


@pytest.mark.hermes
def test_a_chat_is_told_once_that_memory_is_off_and_how_to_fix_it(home, capfd):
    slot.write_shim(home)
    slot.enable_plugins(home, ["memhub"])
    slot.set_provider(home, "memhub")
    (site := slot.shim_dir(home) / "lib").mkdir()
    (site / "pluggy.py").write_text("raise RuntimeError('built for another Python')")
    with HermesChat(home, platform="telegram", user_id="7", chat_type="group") as chat:
        first, second = reply(chat), reply(chat)
        (site / "pluggy.py").unlink()
        (home / "memhub.json").write_text("{broken")
        chat.run("import importlib; importlib.invalidate_caches(); agent.session_id = 'next'")
        about_settings = reply(chat)
        (home / "memhub.json").unlink()
        chat.run("agent.session_id = 'last'")
        assert reply(chat) == ANSWER
    assert first.startswith(ANSWER)
    assert "`hermes memhub install`" in first
    assert second == ANSWER
    assert "`hermes memhub status`" in about_settings
    assert str(home) not in first + about_settings
    assert "built for another Python" in capfd.readouterr().err


@pytest.mark.hermes
def test_a_cloned_profile_has_memhub_and_sends_nothing_out(home, tmp_path):
    toys.example_home(home)
    run_memhub("install", "--yes")
    clone = ("-P", "-m", "hermes_cli.main", "profile", "create", "work", "--clone", "--no-alias")
    run(sys.executable, *clone, env={"HOME": str(tmp_path)})
    profile = home / "profiles/work"
    with HermesChat(profile) as chat:
        assert "## [skillsearch]" in chat.say("How do I deploy the staging site?").context
    assert set(read_json(profile / "skillsearch.json").values()) == {""}
    record = read_json(profile / "memhub/install.json")
    assert f"--home {home} " not in record["reinstall"]


@pytest.mark.hermes
@pytest.mark.recent_hermes
def test_the_first_command_in_a_cloned_profile_works(home, tmp_path):
    run_memhub("install", "--yes")
    hermes, environment = (sys.executable, "-P", "-m", "hermes_cli.main"), {"HOME": str(tmp_path)}
    run(*hermes, "profile", "create", "work", "--clone", "--no-alias", env=environment)
    status = run(*hermes, "-p", "work", "memhub", "status", "--json", env=environment)
    assert json.dumps(str(home / "profiles/work")) in status


@pytest.mark.hermes
def test_the_tour_is_shown_only_until_memhub_is_in_use(home):
    write_text(home / "mindpouch/config.json", '{"vault": "vault"}')
    for name in ("2031-03-04", "Kiln"):
        write_text(home / f"vault/{name}.md", "The kiln is in the shed.")
    assert '"What do I know about Kiln?"' in run_memhub("install", "--yes").stdout
    run_memhub("prefetch", "Where is the kiln?")
    again = run_memhub("install", "--yes").stdout
    assert "Start a new Hermes session" in again and "What to try next" not in again


def test_status_names_what_hermes_will_not_load_memhub_for(home):
    toys.only_toys(home)
    slot.write_shim(home)
    config = "memory: {provider: memhub}\nplugins: {disabled: [memhub]}"
    (home / "config.yaml").write_text(config)
    for name, text in {"work": config, "plain": "model: x"}.items():
        write_text(home / "profiles" / name / "config.yaml", text)
    disabled, cloned = map(str, report(Hub(home))["problems"])
    assert "plugins.disabled" in disabled
    assert f"{home / 'profiles/work'} install" in cloned


@pytest.mark.hermes
def test_hermes_keeps_a_mounted_providers_packages_until_uninstall(home):
    toys.only_toys(home)
    (diary := home / "plugins/diary").mkdir(parents=True)
    (diary / "__init__.py").write_text("# MemoryProvider")
    config = "memory:\n  provider: diary\nplugins:\n  enabled: [mine]\n  disabled: [memhub]\n"
    (home / "config.yaml").write_text(config)
    run_memhub("install", "--yes")
    listed = yaml.safe_load((home / "config.yaml").read_text())["plugins"]
    assert {"mine", "diary", "memhub"} <= set(listed["enabled"])
    assert listed["disabled"] == []
    run_memhub("uninstall")
    assert (home / "config.yaml").read_text() == config.replace("[memhub]", "[]")
    assert [each.name for each in (home / "plugins").iterdir()] == ["diary"]


@needs_root
@pytest.mark.hermes
def test_root_leaves_nothing_that_hermess_user_cannot_write(home):
    toys.example_home(home)
    for path in (home, *home.rglob("*")):
        os.chown(path, NOBODY, NOBODY)
    run_memhub("install", "--yes")
    assert json.loads((home / "memhub/install.json").read_text())
    assert [path for path in home.rglob("*") if path.lstat().st_uid != NOBODY] == []


@needs_root
def test_root_gives_away_only_what_it_wrote_in_the_home(tmp_path, monkeypatch):
    (user := tmp_path / "user").mkdir()
    os.chown(user, NOBODY, NOBODY)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    with ownership.kept_for_owner(home := user / "new/home"):
        home.mkdir(parents=True)
        (elsewhere / "key").touch()
        (home / "soft").symlink_to(elsewhere)
        (home / "hard").hardlink_to(elsewhere / "key")
    assert {path.stat().st_uid for path in (home, home.parent)} == {NOBODY}
    assert {path.stat().st_uid for path in (elsewhere, elsewhere / "key")} == {0}
    (home / "admins.yaml").touch()
    monkeypatch.setattr("time.time", lambda: (home / "admins.yaml").stat().st_ctime + 1)
    with ownership.kept_for_owner(home):
        pass
    assert (home / "admins.yaml").stat().st_uid == 0
