"""Imports point one way: plugins and doors lean on the hub, and the hub on nothing of theirs."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from memhub import history, search

ROOT = Path(__file__).parents[1]
HERMES = (
    "agent",
    "cron",
    "gateway",
    "hermes_cli",
    "hermes_constants",
    "hermes_state",
    "plugins",
    "tools",
    "toolsets",
)
TOOLKITS = ("memhub.history", "memhub.search", "memhub.screen", "memhub.testing")
DOORS = ("memhub.cli", "memhub.hermes", "memhub.agents.mcp")
PLUGINS = sorted([*ROOT.glob("providers/*/src/memhub_*"), *ROOT.glob("contrib/*/src/memhub_*")])


def imports(pattern):
    found = set()
    for path in ROOT.glob(pattern):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                found |= {f"{node.module}.{alias.name}" for alias in node.names}
    return found


def within(names, packages):
    return {name for name in names if any(f"{name}.".startswith(f"{each}.") for each in packages)}


@pytest.mark.parametrize(
    ("pattern", "forbidden"),
    [
        ("src/memhub/_[a-z]*.py", (*HERMES, *DOORS, *TOOLKITS, "memhub.hub")),
        ("src/memhub/hub/**/*.py", (*HERMES, *DOORS, *TOOLKITS)),
        ("src/memhub/search/**/*.py", (*HERMES, *DOORS, "memhub.hub")),
        ("src/memhub/history/*.py", (*HERMES, *DOORS)),
        ("src/memhub/_compat/*.py", (*DOORS, *TOOLKITS, "memhub.hub")),
        ("src/memhub/cli/*.py", HERMES),
        ("src/memhub/**/*.py", [plugin.name for plugin in PLUGINS]),
    ],
)
def test_the_hosts_layers(pattern, forbidden):
    assert imports(pattern)
    assert within(imports(pattern), forbidden) == set()


@pytest.mark.parametrize("plugin", PLUGINS, ids=lambda plugin: plugin.name)
def test_a_plugin_imports_only_the_public_api(plugin):
    used = imports(f"{plugin.relative_to(ROOT).as_posix()}/**/*.py")
    others = [other.name for other in PLUGINS if other != plugin]
    hermes = () if plugin.name == "memhub_mount" else HERMES
    assert within(used, (*others, *hermes, *DOORS, "memhub.hub")) == set()
    assert {name for name in within(used, ["memhub"]) if "._" in name} == set()
    for toolkit in (history, search):
        public = {toolkit.__name__, *(f"{toolkit.__name__}.{name}" for name in toolkit.__all__)}
        assert within(used, [toolkit.__name__]) <= public


def test_one_package_reads_hermes_database():
    sources = [*ROOT.glob("src/**/*.py"), *(f for p in PLUGINS for f in p.glob("**/*.py"))]
    readers = {path.parent.name for path in sources if b"FROM messages" in path.read_bytes()}
    assert readers == {"history"}


def test_no_modules_import_each_other_in_a_circle():
    files = {
        ".".join(path.relative_to(ROOT / "src").with_suffix("").parts): path
        for path in ROOT.glob("src/memhub/**/*.py")
    }
    files = {name.removesuffix(".__init__"): path for name, path in files.items()}
    graph = {
        module: {
            name if name in files else name.rpartition(".")[0]
            for name in within(imports(path.relative_to(ROOT).as_posix()), ["memhub"])
        }
        for module, path in files.items()
    }
    assert len(list(TopologicalSorter(graph).static_order())) >= len(files)
