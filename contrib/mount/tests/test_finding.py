import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

import memhub
from memhub.hermes import slot
from memhub.hub import Hub
from memhub.hub.plugins import discovery
from memhub.testing import check_plugin
from memhub_mount import finding

without_hermes = pytest.mark.skipif(bool(find_spec("hermes_cli")), reason="Hermes is installed")

PACKAGE = """
class MemoryProvider: ...

class Provider(MemoryProvider):
    def initialize(self, session_id): ...
    def prefetch(self, query): return "From the package."

def add_to(ctx):
    ctx.register_cli_command(name="toy")
    ctx.register_memory_provider(Provider())

def make():
    return Provider()

instance = Provider()
"""


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Install PACKAGE with one entry point."""

    def publish(line, group="hermes_agent.memory_providers"):
        info = tmp_path / "site" / "toy-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: toy\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[{group}]\n{line}\n")
        (info.parent / "toy_package.py").write_text(PACKAGE)
        monkeypatch.syspath_prepend(info.parent)
        finding._entry_points.cache_clear()

    yield publish
    finding._entry_points.cache_clear()


def write_package(home, **files):
    folder = home / "plugins" / "toy"
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in files.items():
        (folder / f"{name}.py").write_text(source)


@pytest.mark.parametrize("attribute", ["", ":Provider", ":add_to", ":make", ":instance"])
def test_an_entry_point_may_take_any_usual_form(publish, mount, attribute):
    publish(f"toy = toy_package{attribute}")
    hub = mount()
    assert "From the package." in hub.prefetch("hello").text
    assert "toy" in hub.collect("memhub_resolvable")


def test_the_older_entry_point_group_is_read_too(publish, mount):
    publish("toy = toy_package:Provider", group="hermes.memory_provider")
    assert "From the package." in mount().prefetch("hello").text


def test_a_folder_comes_before_an_entry_point(publish, write_provider, mount):
    publish("toy = toy_package")
    write_provider("def prefetch(self, query): return 'From the folder.'")
    assert "From the folder." in mount().prefetch("hello").text


def test_a_class_is_used_when_register_fails(home, mount):
    write_package(home, __init__=PACKAGE + "def register(ctx): ctx.llm")
    assert "From the package." in mount().prefetch("hello").text


def test_listing_runs_nothing_and_leaves_out_other_plugins(home, make_hub):
    write_package(home, __init__="raise SystemExit  # MemoryProvider")
    (home / "plugins" / "weather").mkdir()
    (home / "plugins" / "weather" / "__init__.py").write_text("def register(ctx): ...")
    slot.write_shim(home)
    slot.shim_dir(home).rename(home / "plugins" / "renamed")
    slot.write_shim(home)
    listed = make_hub("mount").collect("memhub_resolvable")
    assert "toy" in listed
    assert not {"weather", "memhub", "renamed"} & set(listed)


@pytest.mark.parametrize("name", ["memhub", "renamed"])
def test_memhub_never_mounts_itself(home, mount, problems, name):
    slot.write_shim(home)
    slot.shim_dir(home).rename(home / "plugins" / name)
    assert f"inside itself. Run `memhub disable {name}`" in problems(mount(name), name)


def test_a_composite_that_loads_memhub_does_not_recurse(write_provider, mount):
    write_provider("""
        def prefetch(self, query):
            from memhub.hub import Hub
            from memhub.hub.plugins import discovery
            sources = {"mount": discovery.installed()["mount"]}
            inner = Hub(Path(__file__).parents[2], sources=sources)
            return str(inner.plugins["toy"].problems[0])
    """)
    assert "cannot run inside itself" in mount().prefetch("hello").text


def test_two_profiles_in_one_process_each_run_their_own_copy(tmp_path):
    recalled = []
    for word in ("work", "play"):
        home = tmp_path / word
        package = PACKAGE + "from .words import WORD\nProvider.system_prompt_block = lambda _: WORD"
        write_package(home, __init__=package, words=f"WORD = {word!r}")
        (home / "memhub.json").write_text(json.dumps({"plugins": {"toy": {}}}))
        hub = Hub(home, sources={"mount": discovery.installed()["mount"]})
        recalled.append(hub.plugins["toy"].instance.memhub_system_prompt(memhub.Session(hub.home)))
    assert recalled == ["work", "play"]


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("import absent_sdk", "Install the package that provides `absent_sdk`"),
        ("raise SystemExit('no licence')", "SystemExit: no licence"),
        ("def register(ctx): raise ValueError('bad port')", "ValueError: bad port"),
        ("def broken(:", "SyntaxError"),
        ("", "There is no memory provider in"),
    ],
)
def test_a_provider_that_cannot_load_says_why(home, mount, problems, source, said):
    write_package(home, __init__=f"# MemoryProvider\n{source}")
    message = problems(mount())
    assert said in message
    assert str(home / "plugins" / "toy") in message


def test_a_fixed_provider_loads_without_a_restart(home, mount):
    write_package(home, __init__=PACKAGE + "import absent_sdk")
    assert mount().plugins["toy"].state == "broken"
    write_package(home, __init__=PACKAGE)
    assert mount().plugins["toy"].state == "on"


def test_an_unknown_name_is_left_to_the_hub(mount, problems):
    assert "nothing that is running supplies it" in problems(mount("nobody"), "nobody")


@without_hermes
def test_without_hermes_a_provider_that_needs_it_says_so(home, mount, problems):
    write_package(home, __init__="from agent.memory_provider import MemoryProvider")
    hub = mount("toy", "holographic")
    assert not hub.plugins["mount"].problems
    assert "Hermes is not installed" in problems(hub, "toy")
    assert "Hermes is not installed" in problems(hub, "holographic")


def test_listing_imports_nothing_of_hermes(home):
    script = (
        "import sys, memhub; from memhub_mount.plugin import Mount; home = memhub.default_home();"
        "Mount(memhub.Host(home, home)).memhub_resolvable(); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-P", "-c", script], text=True).split()
    assert "memhub_mount.finding" in loaded
    assert not {"hermes_cli", "plugins", "agent", "memhub_mount.adapter"} & set(loaded)


def test_mount_keeps_the_plugin_contract(home):
    check_plugin("mount", home, queries=["hello"])
