"""`memhub install --bundle`: the home holds memhub, and outlives Hermes's environment."""

import json
import shutil
import sys
import tomllib
from importlib.metadata import version
from importlib.util import find_spec

import pytest
import yaml

import toys
from environments import ROOT, SITE, commit_all, files_in, hermes_requirement, run, venv, versions
from main_job import QUESTION, check_main_job
from managed_hermes import ManagedHermes
from scripted_hermes import HermesChat

pytestmark = [pytest.mark.bundle, pytest.mark.timeout(900)]

HAS_PM = find_spec("pm") is not None
needs_pm = pytest.mark.skipif(not HAS_PM, reason="needs a Hermes that has `hermes pm`")
MEMHUB = (sys.executable, "-m", "memhub")
PIP_PLUGIN = """
import memhub
class Plugin:
    @memhub.hookimpl
    def memhub_prefetch(self): return ["The kiln is booked on Friday."]
"""
MOUNTED_PROVIDER = """
from agent.memory_provider import MemoryProvider
import iniconfig
class Provider(MemoryProvider):
    name = "diary"
    def is_available(self): return True
    def initialize(self, session_id, **kwargs): pass
    def get_tool_schemas(self): return []
"""


@pytest.fixture(autouse=True)
def example(home, monkeypatch, isolated):
    monkeypatch.setenv("MEMHUB_EMBEDDING_MODEL", "")
    toys.example_home(home)


def states(*command):
    listed = json.loads(run(*command, "status", "--json"))["plugins"]
    return {name: each["state"] for name, each in listed.items()}


def test_a_bundled_home_outlives_hermess_environment(tmp_path, home):
    hermes = venv(tmp_path / "hermes", hermes_requirement())
    packages, folder = versions(hermes), home / "plugins/memhub"
    plugin = shutil.copytree(ROOT / "contrib/glossary", tmp_path / "glossary")
    (home / "glossary.json").write_text('{"terms": {"staging": "the rehearsal copy"}}')
    # The shim and the record as the first release left them.
    shutil.copytree(ROOT / "tests/formats/v1/plugins", home / "plugins")
    (home / "memhub").mkdir()
    shutil.copy(ROOT / "tests/formats/v1/memhub/install.json", home / "memhub")

    run(*MEMHUB, "install", "--bundle", "--python", hermes, "--yes", plugin)
    assert versions(hermes) == packages
    declared = tomllib.loads((folder / "pyproject.toml").read_text())["project"]["dependencies"]
    assert [line for line in declared if "memhub" in line or "@" in line or "extra" in line] == []
    assert all(each.name.startswith("memhub") for each in (folder / "lib").iterdir())
    files = files_in(folder)

    # As after a new Docker image: the libraries on the volume serve. Lost, one command gets them.
    shutil.rmtree(plugin)
    assert set(states(*MEMHUB).values()) == {"on"}
    shutil.rmtree(home / "memhub-libraries")
    assert "run `hermes memhub install`" in run(*MEMHUB, "status", check=False)
    run(hermes.with_name("hermes"), "memhub", "install", "--yes")
    assert files_in(folder) == files

    # As after an update: a new environment, from Hermes and the declarations alone.
    shutil.rmtree(home / "memhub-libraries")
    shutil.rmtree(tmp_path / "hermes")
    rebuilt = venv(tmp_path / "rebuilt", hermes_requirement(), "-r", folder / "pyproject.toml")
    assert not [name for name in versions(rebuilt) if "memhub" in name]
    check_main_job(home, python=rebuilt)
    toys.install(tmp_path / "rebuilt" / SITE.relative_to(sys.prefix), "kiln", PIP_PLUGIN)
    found = states(rebuilt.with_name("hermes"), "memhub")
    assert (found["glossary"], found["kiln"]) == ("on", "on")

    run(rebuilt.with_name("hermes"), "memhub", "uninstall")
    assert not (home / "plugins").exists()
    assert "memhub" not in str(yaml.safe_load((home / "config.yaml").read_text()))
    assert not [*home.glob(".memhub*"), *home.glob("memhub-*"), *home.glob("memhub/install*")]


def published_bundle(folder):
    """The URL of a git repository that holds what `memhub bundle` writes."""
    run(*MEMHUB, "bundle", folder)
    commit_all(folder)
    return folder.as_uri()


@needs_pm
def test_hermess_scanner_finds_the_bundle_safe(tmp_path):
    from tools.plugin_guard import scan_plugin

    run(*MEMHUB, "bundle", tmp_path / "published")
    result = scan_plugin(tmp_path / "published")
    assert result.verdict == "safe", [each for each in result.findings if each.severity != "low"]


@pytest.mark.install
@pytest.mark.skipif(HAS_PM, reason="this Hermes installs plugins through pm, which is tested below")
def test_hermes_installs_the_bundle_from_git(tmp_path, home):
    url, folder = published_bundle(tmp_path / "published"), home / "plugins/memhub"
    assert run("git", "grep", "-l", ROOT, cwd=tmp_path / "published", check=False) == ""
    python = venv(tmp_path / "hermes", hermes_requirement())
    hermes = python.with_name("hermes")
    assert "hermes memory setup memhub" in run(hermes, "plugins", "install", url)
    assert "Memory works" in run(hermes, "memory", "setup", "memhub")
    assert run("git", "status", "--porcelain", cwd=folder) == ""
    assert f"version: {version('memhub')}\n" in (folder / "plugin.yaml").read_text()
    # The pattern that the bundle leaves out comes from Hermes.
    check = "from memhub import screen; print(screen.objection('A system prompt override.'))"
    assert "override" in run(python, "-c", check, env={"PYTHONPATH": folder / "lib"})
    assert "hermes plugins remove" in run(hermes, "memhub", "uninstall")


@pytest.mark.pm
@needs_pm
def test_a_bundle_that_hermes_pm_installs_from_git_works_without_any_set_up(
    tmp_path, home, monkeypatch
):
    url = published_bundle(tmp_path / "published")
    (home / "skillsearch.json").unlink()
    hermes = ManagedHermes(tmp_path, home, monkeypatch)
    run("hermes", "plugins", "validate", tmp_path / "published")
    run("hermes", "plugins", "install", url, "--enable", "--yes-deps")
    with HermesChat(home, python=hermes.python) as chat:
        assert "## [mindpouch]" in chat.say(QUESTION).context
    assert set(json.loads((home / "skillsearch.json").read_text()).values()) == {""}
    assert "Installed." in run("hermes", "memory", "setup", "memhub")
    assert run("git", "status", "--porcelain", cwd=home / "plugins/memhub") == ""


@pytest.mark.pm
@needs_pm
def test_hermes_pm_restores_everything_on_an_update(tmp_path, home, monkeypatch):
    (diary := home / "plugins/diary").mkdir(parents=True)
    (diary / "__init__.py").write_text(MOUNTED_PROVIDER)
    (diary / "plugin.yaml").write_text("name: diary\npython_dependencies: [iniconfig]\n")
    (home / "config.yaml").write_text("memory:\n  provider: diary\n")
    hermes = ManagedHermes(tmp_path, home, monkeypatch)

    memhub = (venv(tmp_path / "own", f"{ROOT}[plugins]"), "-m", "memhub")
    assert f"Installing into {home}" in run(*memhub, "install", "--yes")
    assert not (home / "memhub-libraries").exists()
    hermes.update()
    assert set(states(*memhub).values()) == {"on"}
    assert states("hermes", "memhub")["diary"] == "on"
    with HermesChat(home, python=hermes.python) as chat:
        turn = chat.say(QUESTION, ("mindpouch_remember", {"content": "The glaze is dry."}))
    assert "## [mindpouch]" in turn.context
    assert "## [skillsearch]" in turn.context
    assert "error" not in json.loads(turn.tool_results[0])
