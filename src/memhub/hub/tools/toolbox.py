"""The tools that one conversation is offered, and the calls that it may make."""

import json
from collections.abc import Collection
from typing import Any

from memhub.api.session import Door
from memhub.api.settings import nearest
from memhub.hub.conversation import Conversation
from memhub.hub.plugins.dispatch import Dispatcher
from memhub.hub.plugins.plugin import Plugin
from memhub.hub.tools import folding
from memhub.hub.tools.folding import FOLD, FOLD_SCHEMA
from memhub.hub.tools.routing import Route, ToolTable, error_json, run

# How long building an agent waits for starts, to learn whether they bring more tools.
_PATIENCE_S = 0.25


class Toolbox:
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
        self._table = ToolTable(dispatcher, door, {FOLD, *reserved})
        self._folds = door == "hermes"
        self._budget = budget
        self._early: set[str] | None = None
        """What was offered before the start. Hermes can route nothing else."""
        self._relisted: set[Plugin] = set()
        self._offered: set[str] | None = None

    def list_early(self) -> set[str]:
        if self._early is None:
            self._table.refresh(self._plugins)
            self._early = {route.name for route in self._within(self._table.routes())}
        return self._early

    def routes(self) -> list[Route]:
        """Every tool that may be called, folded or not. Before the start, every tool."""
        self.list_early()
        if not self.conversation:
            return self._table.routes()
        started = {p for p in self._plugins if p.start and p.start.done() and not p.start.error}
        self._table.refresh([p for p in self._plugins if p in started - self._relisted])
        self._relisted = started
        return [route for route in self._table.routes() if route.permitted]

    def schemas(self) -> list[dict[str, Any]]:
        starting = self._wait_for_starts()
        routes = self.routes()
        if not self._folds:
            return [route.schema for route in routes]
        offered = self._within([route for route in routes if route.name in self.list_early()])
        if self.conversation:
            self._offered = {route.name for route in offered}
            needs_fold = starting or len(offered) < len(routes)
        else:
            # Hermes builds its routing table before initialize(), so the fold must be in it now.
            needs_fold = any(
                p.state == "on" and p.implements("memhub_tools") for p in self._plugins
            )
        return [route.schema for route in offered] + [FOLD_SCHEMA] * needs_fold

    def folded(self) -> list[Route]:
        offered = self.list_early() if self._offered is None else self._offered
        return [route for route in self.routes() if self._folds and route.name not in offered]

    def notice(self) -> str:
        return folding.notice(self.routes(), self.folded()) if self._folds else ""

    def reads_only(self, name: str) -> bool:
        return any(route.name == name and route.tool.read_only for route in self.routes())

    def call(self, name: str, arguments: object) -> str:
        if not self.conversation:
            return error_json("memhub has not started. Run `memhub status` to see why.")
        self.conversation.admit_postponed()
        if not isinstance(arguments, dict):
            return error_json('The arguments must be a JSON object, such as {"query": "tea"}.')
        if name == FOLD and self._folds:
            if stray := sorted(arguments.keys() - {"name", "arguments"}):
                return error_json(f"Put {', '.join(stray)} inside `arguments`.")
            return self._unfold(arguments.get("name"), arguments.get("arguments"))
        route = self._find(name)
        return run(route, arguments, self.conversation) if route else self._unknown(name)

    def _unfold(self, name: object, arguments: object) -> str:
        if not name or name == FOLD:
            self._relist()
            return folding.listing(self.folded())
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
                return error_json(
                    f"{route.plugin.name}: {route.plugin.paused_problem('memhub_start')}"
                )
            return error_json(f"The tool {name} is not available in this conversation.")
        guess = nearest(str(name), (route.name for route in self.routes()))
        cure = f"Did you mean {guess}?" if guess else "`memhub tools` lists them."
        return error_json(f"There is no tool {name}. {cure}")

    def _within(self, routes: list[Route]) -> list[Route]:
        return folding.within(routes, self._budget) if self._folds else routes

    def _wait_for_starts(self, in_full: bool = False) -> bool:
        """Whether a plugin with tools is still starting, after a wait."""
        if not (conversation := self.conversation):
            return False
        patience = _PATIENCE_S if self._folds and not in_full else float("inf")
        starting = [
            plugin.postponed or conversation.is_starting(plugin, min(patience, plugin.deadline_s))
            for plugin in self._plugins
            if plugin.implements("memhub_tools")
        ]
        return any(starting)
