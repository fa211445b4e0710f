"""`check_plugin`, which tests a plugin against what the hub expects of every plugin."""

import json
import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from functools import cache
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import Any

from memhub.api.host import Host
from memhub.api.session import Session
from memhub.hub import Hub
from memhub.hub.plugins import discovery
from memhub.hub.tools.routing import BAD_ARGUMENTS, Route, is_error
from memhub.testing._fixtures import named, write_settings

_NONSENSE = ("zxqv wrrpt klumb fjordle", "'\"(*) -- \\ %_ {{}} \0")
_IO_EVENTS = (
    "open",
    "os.listdir",
    "os.mkdir",
    "os.scandir",
    "os.system",
    "socket.",
    "sqlite3.connect",
    "subprocess.Popen",
)

_io_seen: ContextVar[list[str] | None] = ContextVar("io_seen", default=None)


def check_plugin(plugin: object, home: Path, *, queries: Iterable[str] = ()) -> None:
    """Raise `AssertionError`, listing every failure, unless the plugin keeps the contract.

    It must load, do no I/O in its constructor, answer `queries` and nonsense within its deadline,
    offer nothing for nonsense, have valid tool schemas, and answer bad arguments with an error.

    `plugin` is given as to `make_hub`. Pass a class or an entry point's name, because an instance's
    constructor has already run. Settings are read from `home`.
    """
    write_settings(home)
    ((name, source),) = named(plugin).items()
    hub = Hub(home, sources={name: source})
    loaded = hub.plugins.get(name)
    if loaded is None or loaded.state != "on":
        problems = " ".join(map(str, loaded.problems if loaded else hub.problems))
        raise AssertionError(f"{name} does not load in {home}: {problems}")
    failures = []
    if isinstance(source, type | EntryPoint):
        failures += _constructor_io(name, type(loaded.instance), home)
    hub.start(Session(home, "contract"))
    try:
        failures += _prefetch_failures(hub, name, queries)
        for route in hub.toolbox.routes():
            failures += list(_schema_failures(route)) or _argument_failures(hub, route)
        failures += [str(problem) for problem in loaded.problems if problem.level == "error"]
    finally:
        hub.stop()
    if failures:
        raise AssertionError("\n- ".join([f"{name} breaks the contract:", *failures]))


def _constructor_io(name: str, kind: type, home: Path) -> list[str]:
    arguments, _ = discovery.arguments_for(kind, Host.load(home, name), name)
    _listen_for_io()
    token = _io_seen.set(seen := list[str]())
    try:
        kind(**arguments)
    finally:
        _io_seen.reset(token)
    return [f"Its constructor does I/O ({seen[0]}). Move that to memhub_start."] if seen else []


@cache
def _listen_for_io() -> None:
    # An audit hook cannot be removed, so there is one, and it is idle outside a check.
    def listen(event: str, arguments: tuple[Any, ...]) -> None:
        if (seen := _io_seen.get()) is not None and event.startswith(_IO_EVENTS):
            files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
            if not any(file.startswith("<frozen importlib") for file in files):
                seen.append(f"{event}: {arguments[0] if arguments else ''}")

    sys.addaudithook(listen)


def _prefetch_failures(hub: Hub, name: str, queries: Iterable[str]) -> Iterator[str]:
    for query in (*_NONSENSE, *queries):
        recall = hub.prefetch(query)
        outcome = recall.outcomes.get(name)
        if outcome and outcome.status not in ("ok", "silent"):
            yield f"Asked {query!r}, it was {outcome.status}: {outcome.detail}"
        elif recall.text and query in _NONSENSE:
            yield f"It is not silent on nonsense: {query!r} gave {recall.text[:200]!r}."


def _schema_failures(route: Route) -> Iterator[str]:
    tool = route.tool
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", tool.name):
        yield f"The tool name {tool.name!r} is not 1 to 64 letters, digits, `_` or `-`."
    if not tool.description.strip():
        yield f"The tool {tool.name} has no description."
    if not isinstance(tool.parameters, Mapping) or tool.parameters.get("type") != "object":
        yield f'The schema of {tool.name} needs "type": "object".'
    else:
        from jsonschema import Draft202012Validator as Validator

        schema = json.loads(json.dumps(tool.parameters))
        faults = list(Validator(Validator.META_SCHEMA).iter_errors(schema))
        for fault in faults:
            yield f"The schema of {tool.name} is invalid at {fault.json_path}: {fault.message}."
        for name in () if faults else schema.get("required", ()):
            if name not in schema.get("properties", {}):
                yield f"{tool.name} requires {name!r}, which is not among its properties."


def _types(schema: Mapping[str, Any] | bool) -> list[str]:
    types = [] if isinstance(schema, bool) else schema.get("type", [])
    return types if isinstance(types, list) else [types]


def _argument_failures(hub: Hub, route: Route) -> Iterator[str]:
    schema = route.tool.parameters
    wrong = {
        key: [[0]] if "object" in _types(part) else {"wrong": "type"}
        for key, part in schema.get("properties", {}).items()
        if _types(part)
    }
    missing: list[dict[str, Any]] = [{}] if schema.get("required") else []
    for arguments in missing + [wrong] * bool(wrong):
        result = hub.call(route.name, arguments)
        if not is_error(result):
            yield f"{route.name} took the bad arguments {arguments} and gave {result[:200]}."
        elif route.plugin.fix_hint in result or BAD_ARGUMENTS in result:
            yield f"{route.name} crashed on {arguments}; raise memhub.ToolError. It gave {result}"
