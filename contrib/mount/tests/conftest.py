import json
import os
import re
import subprocess
import sysconfig
import textwrap
from pathlib import Path
from unittest import mock

import pytest

import memhub
from memhub_mount import hermes
from scripted_hermes import activate

# A provider that has only what every provider must have. A test adds methods to the class.
PROVIDER = """
import json
from pathlib import Path

def note(*call):
    with Path(__file__).with_name("calls.jsonl").open("a") as log:
        print(json.dumps(call, default=repr), file=log)

def register(ctx):
    ctx.register_memory_provider(Provider())

class Provider:
    name = "toy"

    def initialize(self, session_id, **keywords):
        note("initialize", session_id, keywords)
"""


@pytest.fixture(autouse=True)
def own_environment(isolated, monkeypatch, tmp_path):
    """Providers keep files under ~, and set-up puts keys into the environment."""
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture
def write_provider(home):
    """Put a provider in a home's plugins folder. Returns a function that reads its calls."""

    def write(methods="", name="toy", home=home):
        folder = home / "plugins" / name
        folder.mkdir(parents=True, exist_ok=True)
        body = textwrap.indent(textwrap.dedent(methods), "    ")
        (folder / "__init__.py").write_text(PROVIDER + body, encoding="utf-8")
        log = folder / "calls.jsonl"
        log.touch()
        return lambda: [json.loads(line) for line in log.read_text().splitlines()]

    return write


@pytest.fixture
def bundled():
    """The providers that this Hermes comes with."""
    return [path.parent.name for path in hermes.bundled_providers().glob("*/__init__.py")]


@pytest.fixture
def needs_holographic(bundled):
    if "holographic" not in bundled:
        pytest.skip("this Hermes does not come with holographic")


@pytest.fixture
def mount(make_hub):
    """Start a hub with these providers enabled."""

    def start(*names, beside=(), settings=None, **session):
        plugins = {name: {"enabled": True} for name in names or ["toy"]}
        settings = {"plugins": plugins} | (settings or {})
        return make_hub("mount", *beside, settings=settings, **session)

    return start


@pytest.fixture
def problems():
    return lambda hub, name="toy": " ".join(map(str, hub.plugins[name].problems))


@pytest.fixture
def run():
    """Run a program of this environment, and return what it printed."""

    def run(program, *arguments, typed=""):
        command = [Path(sysconfig.get_path("scripts"), program), *arguments]
        return subprocess.check_output(command, input=typed, text=True)

    return run


@pytest.fixture
def furnish():
    """Put memhub in a home's slot with a vault of its own, and mount these providers."""

    def furnish(home, *providers):
        vault = home.with_name(f"{home.name}-vault")
        vault.mkdir()
        catalogs = ("hub_endpoint", "clawhub_endpoint", "skillhub_cn_endpoint")
        memhub.update_json(home / "skillsearch.json", dict.fromkeys(catalogs, ""))
        memhub.update_json(home / "mindpouch" / "config.json", {"vault": str(vault)})
        plugins = {name: {"enabled": True} for name in providers}
        memhub.update_json(home / "memhub.json", {"embedding_model": "", "plugins": plugins})
        activate(home)
        return vault

    return furnish


@pytest.fixture
def part_of():
    """One plugin's part of an injected block."""

    def part_of(context, plugin):
        parts = re.split(r"^(?=## \[)", context, flags=re.MULTILINE)
        return "".join(part for part in parts if part.startswith(f"## [{plugin}]"))

    return part_of
