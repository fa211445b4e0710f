"""The tools that one conversation is offered, and the calls that it may make."""

import json
from collections.abc import Collection
from typing import Any

from memhub.api.session import Door
from memhub.api.settings import nearest
from memhub.hub.conversation import Conversation
from memhub.hub.plugins.dispatch import Dispatcher
from memhub.hub.plugins.plugin import Plugin
from memhub.hub.tools import indirect
from memhub.hub.tools.routing import Route, ToolTable, error_json, run

# How long building an agent waits for `memhub_start`, after which a plugin may have more tools.
_START_WAIT_S = 0.25


class Toolbox:
    """Decides which tools a conversation is offered, and runs the calls to them."""

    def __init__(
        self,
        plugins: Collection[Plugin],
        dispatcher: Dispatcher,
        door: Door,
        reserved: Collection[str],
        budget: int,
    ) -> None:
        self.conversation: Conversation | None = None
        self._plugins = plugins
        self._table = ToolTable(dispatcher, door, {indirect.NAME, *reserved})
        self._in_hermes = door == "hermes"
        self._budget = budget
        self._early: set[str] | None = None
        """The tools offered before `Hub.start`. Hermes can route no other name."""
        self._relisted: set[Plugin] = set()
        self._offered: set[str] | None = None

    def list_early(self) -> set[str]:
        """Return the names of the tools to offer before `Hub.start`. The first call fixes them."""
        if self._early is None:
            self._table.refresh(self._plugins)
            self._early = {route.name for route in self._to_list(self._table.routes())}
        return self._early

    def routes(self) -> list[Route]:
        """Return the tools that may be called, listed or not, or all tools before `Hub.start`."""
        self.list_early()
        if not self.conversation:
            return self._table.routes()
        started = {p for p in self._plugins if p.start and p.start.done() and not p.start.error}
        self._table.refresh([p for p in self._plugins if p in started - self._relisted])
        self._relisted = started
        return [route for route in self._table.routes() if route.permitted]

    def schemas(self) -> list[dict[str, Any]]:
        """Return the schemas to send to the model."""
        starting = self._wait_for_starts()
        routes = self.routes()
        if not self._in_hermes:
            return [route.schema for route in routes]
        offered = self._to_list([route for route in routes if route.name in self.list_early()])
        if self.conversation:
            self._offered = {route.name for route in offered}
            has_more = starting or len(offered) < len(routes)
        else:
            # Hermes builds its routing table before initialize(), so memhub_tool must be in it.
            has_more = any(p.state == "on" and p.implements("memhub_tools") for p in self._plugins)
        return [route.schema for route in offered] + [indirect.SCHEMA] * has_more

    def unlisted(self) -> list[Route]:
        """Return the tools that the model can reach only through `memhub_tool`."""
        offered = self.list_early() if self._offered is None else self._offered
        return [route for route in self.routes() if self._in_hermes and route.name not in offered]

    def notice(self) -> str:
        return indirect.notice(self.routes(), self.unlisted()) if self._in_hermes else ""

    def reads_only(self, name: str) -> bool:
        return any(route.name == name and route.tool.read_only for route in self.routes())

    def call(self, name: str, arguments: object) -> str:
        """Call a tool and return its result as JSON. A failure is `{"error": "..."}`."""
        if not self.conversation:
            return error_json("memhub has not started. Run `memhub status` to see why.")
        self.conversation.admit_postponed()
        if not isinstance(arguments, dict):
            return error_json('The arguments must be a JSON object, such as {"query": "tea"}.')
        if name == indirect.NAME and self._in_hermes:
            if stray := sorted(arguments.keys() - {"name", "arguments"}):
                return error_json(f"Put {', '.join(stray)} inside `arguments`.")
            return self._call_indirectly(arguments.get("name"), arguments.get("arguments"))
        route = self._find(name)
        return run(route, arguments, self.conversation) if route else self._unknown(name)

    def _call_indirectly(self, name: object, arguments: object) -> str:
        if not name or name == indirect.NAME:
            self._relist()
            return indirect.listing(self.unlisted())
        if arguments is None:
            route = self._find(str(name))
            return json.dumps(route.schema, ensure_ascii=False) if route else self._unknown(name)
        if isinstance(arguments, str):  # Models often send an open object as text.
            try:
                arguments = json.loads(arguments or "{}")
            except ValueError as error:
                return error_json(f"`arguments` is not JSON: {error}.")
        return self.call(str(name), arguments)

    def _find(self, name: str) -> Route | None:
        def look() -> Route | None:
            return next((route for route in self.routes() if route.name == name), None)

        if route := look():
            return route
        self._relist()
        return look()

    def _relist(self) -> None:
        self._wait_for_starts(in_full=True)
        self._table.refresh([plugin for plugin in self._plugins if plugin.active])

    def _unknown(self, name: object) -> str:
        if route := next((route for route in self._table.routes() if route.name == name), None):
            if route.plugin.postponed:
                problem = route.plugin.paused_problem("memhub_start")
                return error_json(f"{route.plugin.name}: {problem}")
            return error_json(f"The tool {name} is not available in this conversation.")
        guess = nearest(str(name), (route.name for route in self.routes()))
        fix = f"Did you mean {guess}?" if guess else "`memhub tools` lists them."
        return error_json(f"There is no tool {name}. {fix}")

    def _to_list(self, routes: list[Route]) -> list[Route]:
        return indirect.to_list(routes, self._budget) if self._in_hermes else routes

    def _wait_for_starts(self, in_full: bool = False) -> bool:
        """Wait for the plugins with tools to start. Return True if one is still starting."""
        if not (conversation := self.conversation):
            return False
        wait_s = _START_WAIT_S if self._in_hermes and not in_full else float("inf")
        starting = [
            plugin.postponed or conversation.is_starting(plugin, min(wait_s, plugin.deadline_s))
            for plugin in self._plugins
            if plugin.implements("memhub_tools")
        ]
        return any(starting)
