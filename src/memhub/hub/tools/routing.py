"""The routing table, which gives every tool a unique name, and the running of one tool call."""

import json
import re
import threading
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from memhub.api.errors import MemhubError
from memhub.api.given import named_in
from memhub.api.masking import MASK, mask_json
from memhub.api.session import Door
from memhub.api.tool import Tool, as_tool, to_json
from memhub.api.values import Deadline, Problem
from memhub.hub.conversation import Conversation
from memhub.hub.forgetting.filtering import filter_result
from memhub.hub.plugins.calls import describe_error
from memhub.hub.plugins.dispatch import Dispatcher
from memhub.hub.plugins.plugin import Plugin

BAD_ARGUMENTS = "The arguments do not fit the tool's schema."
_MAX_NAME = 64


@dataclass(frozen=True)
class Route:
    """One tool of one plugin, under the name by which the model calls it."""

    name: str
    """The tool's own name, or a prefixed one if that was taken."""
    plugin: Plugin
    tool: Tool

    @property
    def schema(self) -> dict[str, Any]:
        description, parameters = self.tool.description, dict(self.tool.parameters)
        return {"name": self.name, "description": description, "parameters": parameters}

    @property
    def permitted(self) -> bool:
        """True if the rules let this conversation call it."""
        reads_only = self.plugin.verdict.access == "read"
        return self.plugin.active and (self.tool.read_only or not reads_only)


class ToolTable:
    def __init__(self, dispatcher: Dispatcher, door: Door, reserved: Collection[str]) -> None:
        self._dispatcher = dispatcher
        self._door = door
        self._reserved = reserved
        self._lock = threading.Lock()
        self._names: dict[tuple[str, str], str] = {}
        self._listed: dict[Plugin, list[Route]] = {}

    def routes(self) -> list[Route]:
        with self._lock:
            return [route for routes in self._listed.values() for route in routes]

    def refresh(self, plugins: Iterable[Plugin]) -> None:
        """Ask these plugins for their tools. A name, once given, is never given to another tool."""
        pending = [
            self._dispatcher.begin(plugin, "memhub_tools", partial(self._list, plugin))
            for plugin in plugins
            if plugin.state == "on" and plugin.implements("memhub_tools")
        ]
        for each in pending:
            answer = each.answer()
            with self._lock:
                if not answer.problem:
                    self._listed[each.plugin] = [self._route(each.plugin, t) for t in answer.value]
                elif answer.problem not in each.plugin.problems:
                    each.plugin.problems.append(answer.problem)

    def _list(self, plugin: Plugin) -> list[Tool]:
        tools: dict[str, Tool] = {}
        for tool in map(as_tool, self._dispatcher.invoke(plugin, "memhub_tools")):
            _check(tool)
            if self._door in tool.doors and _matches(tool.name, plugin.entry.tools):
                reads = tool.read_only or _matches(tool.name, plugin.entry.read_only_tools)
                everyday = tool.everyday or tool.name in plugin.entry.tools
                if (globs := plugin.entry.everyday_tools) is not None:
                    everyday = _matches(tool.name, globs)
                if everyday or self._door != "hermes":  # Its schema is sent, so build it now.
                    tool = replace(tool, parameters=dict(tool.parameters))
                tools.setdefault(tool.name, replace(tool, read_only=reads, everyday=everyday))
        return list(tools.values())

    def _route(self, plugin: Plugin, tool: Tool) -> Route:
        key = (plugin.name, tool.name)
        if key not in self._names:
            taken = {*self._reserved, *self._names.values()}
            name, number = _legal(tool.name), 1
            while name in taken:
                suffix = f"_{number}" if number > 1 else ""
                name = _legal(f"{plugin.name}_{tool.name}")[: _MAX_NAME - len(suffix)] + suffix
                number += 1
            self._names[key] = name
        return Route(self._names[key], plugin, tool)


def _check(tool: Tool) -> None:
    """Raise if the tool is malformed, because one bad schema fails every request to the model."""
    for key, kind in (("name", str), ("description", str), ("parameters", Mapping)):
        if not isinstance(getattr(tool, key), kind):
            raise MemhubError(f"The {key} of its tool {tool.name!r} must be a {kind.__name__}.")
    if isinstance(tool.parameters, dict):
        json.dumps(tool.parameters)


def _matches(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def _legal(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_MAX_NAME]


def error_json(message: object) -> str:
    return json.dumps({"error": str(message)}, ensure_ascii=False)


def is_error(result: str) -> bool:
    try:
        value = json.loads(result)
    except ValueError:
        return False
    return isinstance(value, dict) and bool(value.get("error"))


def _argument_error(tool: Tool, arguments: Mapping[str, Any]) -> str:
    """Return how the arguments break the tool's schema, or "" if they do not.

    It is called only after a failure, because many tools accept more than their schemas say.
    """
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from referencing import Registry

    # With a registry of its own, it never fetches a `$ref`.
    validator = Draft202012Validator(dict(tool.parameters), registry=Registry())
    try:
        fault = best_match(validator.iter_errors(arguments))
    except Exception:  # The schema itself is unusable.
        return ""
    return f"At {fault.json_path}: {fault.message}" if fault else ""


def run(route: Route, arguments: Mapping[str, Any], conversation: Conversation) -> str:
    """Call a tool and return its result, or else an error, as JSON."""
    plugin = route.plugin
    if not route.tool.read_only and MASK in repr(arguments):
        return error_json(
            f"{MASK} stands for a key that you were not shown, and saving it would lose the key. "
            "Leave it out, or ask the user to make this change."
        )
    deadline = Deadline.after(plugin.slow_deadline_s)

    def call() -> str:
        conversation.wait_for_start(plugin)
        conversation.wait_for_writes(plugin)
        if not deadline.remaining:
            return ""  # The caller has been told of a timeout, so the tool must not run now.
        try:
            result = route.tool.handler(dict(arguments), conversation.session_for(plugin))
        except MemhubError as error:
            return error_json(describe_error(error))
        except Exception as error:
            if not (fault := _argument_error(route.tool, arguments)):
                raise
            return error_json(f"{BAD_ARGUMENTS} {fault}. It failed with {describe_error(error)}")
        text = mask_json(result if isinstance(result, str) else to_json(result), conversation.mask)
        if plugin.private and (route.tool.read_only or plugin.audience):
            conversation.given |= named_in(plugin.name, text)
        return filter_result(conversation.session, plugin.name, text)

    answer = conversation.dispatcher.begin(plugin, route.name, call, deadline).answer()
    if not (problem := answer.problem):
        return str(answer.value)
    if answer.status != "failed":
        fix = f"It may yet finish. To wait longer, set `plugins.{plugin.name}.tool_deadline_s`."
        problem = Problem(problem.message, fix)
    conversation.records.fault(plugin.name, problem)
    return error_json(f"{plugin.name}: {problem}")
