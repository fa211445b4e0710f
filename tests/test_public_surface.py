"""Nothing that a release made public may go. To add to it, run this file and review the diff."""

import dataclasses
import importlib
import inspect
import json
import tempfile
import typing
from pathlib import Path

import typer.main

from memhub import hookspecs
from memhub.api.hub_settings import HubSettings, PluginEntry, Rule, When
from memhub.cli.app import app
from memhub.hub import Hub
from memhub.hub.plugins import discovery
from memhub.hub.recall.prefetch import Outcome, Recall
from memhub.hub.tools.indirect import SCHEMA
from memhub_mindpouch.cli import _parser as mindpouch_parser

LISTED = Path(__file__).with_name("public_surface.txt")
MODULES = ("memhub", "memhub.history", "memhub.screen", "memhub.search", "memhub.testing")
PLUGINS = ("bridge", "mindpouch", "mount", "skillsearch")
# Only memhub builds these, so their constructors are no promise.
HANDED_OUT = (
    "memhub.Model",
    "memhub.search.Reader",
    "memhub.search.Similarity",
)
HUB_METHODS = "call collect compress event flush prefetch stop system_prompt tools turn write"


def arguments(name, function):
    names = [key for key in inspect.signature(function).parameters if key not in ("self", "cls")]
    return [name, *(f"{name}({key})" for key in names)]


def python_names():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, name = getattr(module, name), f"{module.__name__}.{name}"
            yield from arguments(name, value) if inspect.isfunction(value) else [name]
            if dataclasses.is_dataclass(value):
                yield from (f"{name}.{field.name}" for field in dataclasses.fields(value))
            elif inspect.isclass(value) and "__init__" in vars(value) and name not in HANDED_OUT:
                yield from arguments(name, value.__init__)
            for key in vars(value) if inspect.isclass(value) else ():
                member = getattr(value, key, None)
                if key.startswith(("_", "model_", "settings_")):
                    continue
                if inspect.isroutine(member):
                    yield from arguments(f"{name}.{key}", member)
                elif isinstance(member, property):
                    yield f"{name}.{key}"
    for hook in discovery.HOOKS:
        yield from arguments(f"hook {hook}", getattr(hookspecs, hook))
    for method in HUB_METHODS.split():
        yield from arguments(f"hub.{method}", getattr(Hub, method))
    for kind, names in ((Recall, {"text", "outcomes"}), (Outcome, {"status", "detail", "notes"})):
        yield from (f"{kind.__name__}.{name}" for name in names & set(kind.__dataclass_fields__))


def flags(name, command):
    yield f"command {name}"
    shown = (each for each in command.params if not getattr(each, "hidden", False))
    yield from (f"command {name} {flag}" for each in shown for flag in each.opts if "-" in flag)
    for key, subcommand in getattr(command, "commands", {}).items():
        yield from flags(f"{name} {key}", subcommand)


def argparse_flags(name, parser):
    yield f"command {name}"
    for action in parser._actions:
        options = set(action.option_strings) - {"-h", "--help"}
        yield from (f"command {name} {flag}" for flag in options)
        for key, subparser in action.choices.items() if isinstance(action.choices, dict) else ():
            yield from argparse_flags(f"{name} {key}", subparser)


def commands():
    yield from flags("memhub", typer.main.get_command(app))
    yield from argparse_flags("mindpouch", mindpouch_parser(from_stdin=False))


def settings_and_tools(home):
    models = {"memhub": HubSettings, "plugins.*": PluginEntry, "rules.*": Rule, "when": When}
    sources = {name: discovery.installed()[name] for name in PLUGINS}
    for name, point in sources.items():
        if model := typing.get_type_hints(point.load().__init__).get("settings"):
            models[name] = model
    for name, model in models.items():
        yield from (f"setting {name} {key}" for key in model.model_fields)
    (home / "mindpouch").mkdir()
    (home / "mindpouch/config.json").write_text(json.dumps({"vault": str(home)}))
    for schema in [*Hub(home, door="mcp", sources=sources).tools(), SCHEMA]:
        yield f"tool {schema['name']}"
        yield from (f"tool {schema['name']}({key})" for key in schema["parameters"]["properties"])


def surface(home):
    return {*python_names(), *commands(), *settings_and_tools(home)}


def test_the_public_surface_is_exactly_the_listed_one(home):
    listed, found = set(LISTED.read_text().splitlines()), surface(home)
    assert sorted(listed - found) == [], "These are promised, and must keep working."
    assert sorted(found - listed) == [], "List these, if they are meant to be kept for ever."


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        kept = LISTED.read_text().splitlines() if LISTED.exists() else ()
        LISTED.write_text("".join(f"{line}\n" for line in sorted({*kept, *surface(Path(scratch))})))
