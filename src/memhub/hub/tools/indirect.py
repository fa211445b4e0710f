"""`memhub_tool`, through which the model reaches the tools that are not listed in a request.

Every listed schema is sent with every request, so only the everyday tools are listed, and only as
many as fit in `tool_budget_chars`.
"""

import json
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from memhub.hub.tools.routing import Route

NAME = "memhub_tool"
SCHEMA: dict[str, Any] = {
    "name": NAME,
    "description": (
        "Do anything else with the user's memory or notes. Give no name to list the further tools, "
        "a name to see its arguments, or both to call it."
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
    """Return the characters that a schema adds to a request, as compact JSON."""
    return len(json.dumps({"type": "function", "function": schema}, separators=(",", ":"))) + 1


def to_list(routes: Sequence[Route], budget: int) -> list[Route]:
    """Return the everyday tools that fit in the budget, sharing it evenly between plugins."""
    room = budget - size(SCHEMA) - 1
    queues: dict[str, deque[Route]] = {}
    for route in filter(lambda route: route.tool.everyday, routes):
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
    """Return what `memhub_tool` answers when it is asked for the further tools."""
    tools = [
        {"name": route.name, "plugin": route.plugin.name, "description": summary(route)}
        for route in routes
    ]
    return json.dumps({"tools": tools}, ensure_ascii=False)


def summary(route: Route) -> str:
    """Return the first sentence of a tool's description."""
    return " ".join(route.tool.description.split()).partition(". ")[0][:160]


def notice(routes: Sequence[Route], unlisted: Sequence[Route]) -> str:
    """Return the system prompt's lines about the tools that are renamed or not listed."""
    lines = [
        f"The tool `{route.tool.name}` of {route.plugin.name} is called `{route.name}` here."
        for route in routes
        if route.name != route.tool.name
    ]
    if unlisted:
        names = [route.name for route in unlisted]
        more = " and more" if names[_MOST_NAMES_IN_PROMPT:] else ""
        lines.append(f"Call through `{NAME}`: {', '.join(names[:_MOST_NAMES_IN_PROMPT])}{more}.")
    return "\n".join(lines)
