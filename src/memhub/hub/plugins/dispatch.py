"""Calling one plugin's hook, inside every wrapper, on its own thread and under its deadline."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Literal

import pluggy

from memhub import hookspecs
from memhub.api.errors import MemhubError
from memhub.api.values import Deadline, Event, Item, Problem
from memhub.hub.plugins.calls import Call, describe_error
from memhub.hub.plugins.plugin import LONGEST_PREFETCH_S, Plugin

MAX_ITEMS = 1_000

Status = Literal["ok", "late", "failed", "skipped"]


@dataclass(frozen=True)
class Answer:
    """The result of one call to a plugin, or the problem that it had."""

    status: Status
    value: Any = None
    milliseconds: float = 0.0
    problem: Problem | None = None


@dataclass(frozen=True)
class Pending:
    """A call that is under way, or the reason why none was made."""

    plugin: Plugin
    what: str
    deadline: Deadline
    call: Call | None
    refusal: Problem | None = None

    def answer(self) -> Answer:
        """Wait for the call until its deadline, and return how it went."""
        plugin, call = self.plugin, self.call
        if call is None:
            return Answer("skipped", problem=self.refusal)
        if not call.wait(self.deadline):
            plugin.overdue[self.what] = call
            late = f"{self.what} did not answer within {self.deadline.at - call.began:.1f} s."
            return Answer(
                "late", None, call.milliseconds, Problem(late, plugin.timeout_hint(self.what))
            )
        if call.error is None:
            return Answer("ok", call.result(), call.milliseconds)
        return Answer("failed", None, call.milliseconds, failure(plugin, self.what, call.error))


def failure(plugin: Plugin, what: str, error: BaseException) -> Problem:
    """Return the problem to report for an error that a plugin raised."""
    if isinstance(error, MemhubError):
        return Problem(describe_error(error))
    return Problem(f"{what} failed: {describe_error(error)}", plugin.fix_hint)


class Dispatcher:
    """Calls the hooks of one hub's plugins through pluggy, one plugin at a time."""

    def __init__(self) -> None:
        # Hermes 0.19 keeps the profile in a context variable, and loses it on its own threads.
        self.context = copy_context()
        self._manager = pluggy.PluginManager("memhub")
        self._manager.add_hookspecs(hookspecs)
        self._manager.register(_ItemLists(), "memhub:items")
        self._plugins: list[Plugin] = []
        self._callers: dict[tuple[str, str], pluggy.HookCaller] = {}

    def register(self, plugin: Plugin) -> None:
        self._manager.register(plugin.instance, plugin.name)
        self._plugins.append(plugin)
        self.clear_callers()

    def clear_callers(self) -> None:
        """Clear the cached hook callers. A plugin's state and access decide if its wrappers run."""
        self._callers = {}

    def invoke(self, plugin: Plugin, hook: str, **arguments: object) -> list[Any]:
        """Run a plugin's hook on this thread, and return its results as one flat list."""
        if (caller := self._callers.get((plugin.name, hook))) is None:
            others = [
                other.instance
                for other in self._plugins
                if other is not plugin
                and (other.implements(hook) or not (other.active or other.postponed))
            ]
            caller = self._manager.subset_hook_caller(hook, others)
            self._callers[plugin.name, hook] = caller
        if isinstance(event := arguments.get("event"), Event):
            # Nobody waits for an event, but one that hangs would keep a thread for every chat.
            breaker = plugin.breakers[f"the {event.kind} event"]
            if not breaker.allows():
                raise MemhubError(str(plugin.paused_problem(breaker.what)))
            deadline = Deadline.after(plugin.slow_deadline_s)
            return _flat(breaker.watch(deadline, lambda: caller(**arguments)))
        results = caller(**arguments)
        return [results] if caller.spec and caller.spec.opts["firstresult"] else _flat(results)

    def begin(
        self, plugin: Plugin, what: str, work: Callable[[], Any], deadline: Deadline | None = None
    ) -> Pending:
        """Start a call, unless the last one is still running or the hook is paused."""
        deadline = deadline or Deadline.after(plugin.deadline_s)
        breaker = plugin.breakers[what]
        is_paused = breaker.is_open
        if (earlier := plugin.overdue.get(what)) and not earlier.done():
            running = Problem(f"Its last {what} call is still running.", plugin.timeout_hint(what))
            refusal = plugin.paused_problem(what) if is_paused else running
            return Pending(plugin, what, deadline, None, refusal)
        if is_paused and not breaker.allow_trial_call():
            return Pending(plugin, what, deadline, None, plugin.paused_problem(what))
        call = self._call(plugin, what, work, deadline)
        if is_paused and breaker.only_reads:  # Nobody waits for this trial.
            plugin.overdue[what] = call
            return Pending(plugin, what, deadline, None, plugin.paused_problem(what))
        return Pending(plugin, what, deadline, call)

    def begin_start(self, plugin: Plugin, work: Callable[[], Any]) -> bool:
        """Start a plugin unless `memhub_start` keeps hanging. Return True if it may take part."""
        if plugin.start:
            return plugin.start.done()
        breaker = plugin.breakers["memhub_start"]
        is_paused = breaker.is_open
        if breaker.stuck and not breaker.allow_trial_call():
            return False

        def start() -> None:
            work()
            if is_paused:  # Its other hooks were late only because they waited for `memhub_start`.
                plugin.breakers.reset_all_but(breaker)

        plugin.start = self._call(plugin, "memhub_start", start, Deadline.after(plugin.deadline_s))
        return not is_paused

    def _call(self, plugin: Plugin, what: str, work: Callable[[], Any], deadline: Deadline) -> Call:
        # A ranker gets only the leftover time, so its breaker measures against a full deadline.
        if what == "memhub_rank":
            deadline = Deadline.after(min(plugin.deadline_s, LONGEST_PREFETCH_S))
        watched = partial(plugin.breakers[what].watch, deadline, work)
        return Call(f"{plugin.name}:{what}", watched, self.context)

    def begin_hook(self, plugin: Plugin, hook: str, **arguments: object) -> Pending:
        return self.begin(plugin, hook, lambda: self.invoke(plugin, hook, **arguments))

    def gather(
        self, plugins: Iterable[Plugin], hook: str, **arguments: object
    ) -> dict[Plugin, Answer]:
        """Call this hook of every plugin that implements it, in parallel, and wait for them."""
        pending = [self.begin_hook(p, hook, **arguments) for p in plugins if p.implements(hook)]
        return {each.plugin: each.answer() for each in pending}


def _flat(results: Iterable[Any] | None) -> list[Any]:
    return [value for result in results or () for value in _each(result)]


def _each(result: object) -> Iterable[Any]:
    if isinstance(result, Iterable) and not isinstance(result, str | bytes | dict):
        return result
    return () if result is None else (result,)


def as_items(values: Iterable[object]) -> Iterator[Item]:
    """Yield what `memhub_prefetch` returned as items, with strings turned into plain ones."""
    for value in values:
        if isinstance(value, str):
            if value:
                yield Item(value, plain=True)
        elif isinstance(value, Item):
            yield value
        elif value is not None:
            kind = type(value).__name__
            raise MemhubError(f"memhub_prefetch gave a {kind}. Return memhub.Item objects or text.")


class _ItemLists:
    """The innermost wrapper. It makes sure that other wrappers always see lists of items."""

    @hookspecs.hookimpl(wrapper=True, trylast=True)
    def memhub_prefetch(self) -> Generator[None, list[Any], list[list[Item]]]:
        results = yield
        # One more than the limit, so that passing it can be reported. A generator may be endless.
        return [list(as_items(islice(_each(result), MAX_ITEMS + 1))) for result in results]
