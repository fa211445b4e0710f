"""Calling `memhub_find` and `memhub_forget`. Neither needs the plugin to have started."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from memhub.api.forgetting import ForgetAction, State, Trace
from memhub.api.phrases import Phrase
from memhub.api.session import Session
from memhub.api.values import Deadline
from memhub.hub.plugins.dispatch import Dispatcher
from memhub.hub.plugins.plugin import Plugin

# Purging a large index rewrites all of it.
_INDEX_DEADLINE_S = 900.0


@dataclass(frozen=True)
class Finder:
    """A plugin that can list what it holds, and the session in which it is asked."""

    plugin: Plugin
    dispatcher: Dispatcher
    session: Session

    def find(self, phrase: Phrase) -> list[Trace]:
        """Return the traces that this session may be told of."""
        traces = []
        for trace in self._call("memhub_find", "unchecked", phrase=phrase):
            if self.session.may_see(trace.audience, on_request=True):
                traces.append(trace)
            elif is_terminal(self.session):  # They can forget someone else's text, but not read it.
                traces.append(replace(trace, excerpt=""))
        return traces

    def forget(self, phrase: Phrase, action: ForgetAction, traces: Sequence[Trace]) -> list[Trace]:
        """Act on these traces, and return a `failed` trace if that went wrong."""
        return self._call("memhub_forget", "failed", phrase=phrase, action=action, traces=traces)

    @property
    def takes_traces(self) -> bool:
        """False if its `memhub_forget` can only forget every match at once."""
        hook = getattr(self.plugin.instance, "memhub_forget", None)
        return bool(hook and "traces" in inspect.signature(hook).parameters)

    def _call(self, hook: str, on_error: State, **arguments: Any) -> list[Trace]:
        def work() -> list[Trace]:
            return self.dispatcher.invoke(self.plugin, hook, session=self.session, **arguments)

        is_needed = self.plugin.implements(hook)
        return traces_from(self.plugin, self.dispatcher, work, on_error) if is_needed else []


def traces_from(
    plugin: Plugin, dispatcher: Dispatcher, work: Callable[[], Iterable[Trace]], on_error: State
) -> list[Trace]:
    """Run `work` under the plugin's deadline. A failure becomes one trace in the given state."""
    seconds = _INDEX_DEADLINE_S if plugin.implements("memhub_index") else plugin.slow_deadline_s

    def named() -> list[Trace]:
        return [replace(trace, plugin=plugin.name) for trace in work()]

    answer = dispatcher.begin(plugin, "Forgetting", named, Deadline.after(seconds)).answer()
    if answer.problem:
        return [Trace(plugin.name, state=on_error, advice=str(answer.problem), plugin=plugin.name)]
    return list(answer.value)


def is_terminal(session: Session) -> bool:
    """Return True if the person at this machine reads the answer, and no model or chat does."""
    return (session.door, session.platform) == ("cli", "cli") and not session.shared
