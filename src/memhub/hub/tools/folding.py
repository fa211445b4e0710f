"""Keeping tool schemas in budget: those that do not fit fold behind one tool."""

import json
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from memhub.hub.tools.routing import Route

FOLD = "memhub_tool"
FOLD_SCHEMA: dict[str, Any] = {
    "name": FOLD,
    "description": (
        "Reach the memory tools that are not listed separately. With no name, list them. "
        "With only a name, describe that tool. With a name and arguments ({} for none), call it."
    ),
    "parameters": {
        "type": "object",
        "properties": {
            "name": {"type": "string"},
            "arguments": {"type": "object", "additionalProperties": True},
        },
    },
}
_MOST_NAMES_IN_PROMPT = 80


def size(schema: Mapping[str, Any]) -> int:
    """Its characters in a request: compact JSON, wrapped, and a comma."""
    return len(json.dumps({"type": "function", "function": schema}, separators=(",", ":"))) + 1


def within(routes: Sequence[Route], budget: int) -> list[Route]:
    """The routes to offer. The plugin that has had the least room so far always goes next."""
    room = budget - size(FOLD_SCHEMA) - 1
    queues: dict[str, deque[Route]] = {}
    for route in routes:
        queues.setdefault(route.plugin.name, deque()).append(route)
    used = dict.fromkeys(queues, 0)
    offered = set()
    while queues:
        plugin = min(queues, key=used.__getitem__)
        route = queues[plugin].popleft()
        if (cost := size(route.schema)) <= room:
            offered.add(route.name)
            used[plugin] += cost
            room -= cost
        if not queues[plugin]:
            del queues[plugin]
    return [route for route in routes if route.name in offered]


def listing(routes: Sequence[Route]) -> str:
    tools = [
        {"name": route.name, "plugin": route.plugin.name, "description": gist(route)}
        for route in routes
    ]
    return json.dumps({"tools": tools}, ensure_ascii=False)


def gist(route: Route) -> str:
    return " ".join(route.tool.description.split()).partition(". ")[0][:160]


def notice(routes: Sequence[Route], folded: Sequence[Route]) -> str:
    """What the model must be told, since a plugin's own prompt may name any of its tools."""
    lines = [
        f"The tool `{route.tool.name}` of {route.plugin.name} is called `{route.name}` here."
        for route in routes
        if route.name != route.tool.name
    ]
    if folded:
        names = [route.name for route in folded]
        more = " and more" if names[_MOST_NAMES_IN_PROMPT:] else ""
        lines.append(
            f"Use `{FOLD}` to list, describe and call these further memory tools: "
            f"{', '.join(names[:_MOST_NAMES_IN_PROMPT])}{more}."
        )
    return "\n".join(lines)
