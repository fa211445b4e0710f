"""Asking plugins to find and forget a phrase.

One that takes writes but has no `memhub_find`, such as a mounted provider, is told of removals as
writes, and checked through its recall.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from memhub.api.errors import MemhubError
from memhub.api.forgetting import ForgetAction, Phrase, State, Trace
from memhub.api.session import Session
from memhub.api.values import Deadline, Event, Write
from memhub.compat.memory import redact
from memhub.hub.access import RECALLS
from memhub.hub.core import Hub
from memhub.hub.plugins import discovery
from memhub.hub.plugins.dispatch import as_items
from memhub.hub.plugins.plugin import Plugin

# Purging a large index rewrites all of it.
_INDEX_DEADLINE_S = 900.0
_DELETES = re.compile("forget|delete|remove|erase|purge|retract", re.IGNORECASE)
_MAX_TOOLS = 3


@dataclass(frozen=True)
class Participant:
    """A plugin that may hold the phrase."""

    hub: Hub
    plugin: Plugin
    session: Session

    @property
    def has_hooks(self) -> bool:
        return self.plugin.implements("memhub_find")

    def find(self, phrase: Phrase, *, was_told: bool) -> list[Trace]:
        if self.plugin.state == "broken":
            problems = " ".join(map(str, self.plugin.problems))
            return [self._trace("unchecked", f"It could not be asked. {problems}")]
        if self.has_hooks:
            return self._run(lambda: self._invoke("memhub_find", phrase=phrase))
        if not (self.plugin.active and self.plugin.verdict.access in RECALLS):
            return [self._trace("unchecked", "It is off, so it was neither told nor asked.")]
        return self._run(partial(self._probe, phrase, was_told))

    def forget(self, phrase: Phrase, action: ForgetAction) -> list[Trace]:
        """Returns what went wrong."""
        if self.plugin.state == "on" and self.plugin.implements("memhub_forget"):
            work = partial(self._invoke, "memhub_forget", phrase=phrase, action=action)
            return self._run(work, "failed")
        is_writable = self.plugin.active and self.plugin.verdict.access == "full"
        if action == "erase" and is_writable and not self.has_hooks:
            return self._run(partial(self._remove_by_fragment, phrase))
        return []

    def _remove_by_fragment(self, phrase: Phrase) -> list[Trace]:
        """For an entry that left the memory files unheard. Hermes too names one by a fragment."""
        if self.plugin.implements("memhub_write") and (lines := self._recalled(phrase)):
            # Providers compare exactly, so the phrase goes out as the provider spells it.
            spelling = re.search(".{1,4}?".join(map(re.escape, phrase.words)), lines[0], re.I)
            fragment = spelling[0] if spelling else phrase.text
            for target in ("memory", "user"):
                self._invoke("memhub_write", write=Write("remove", target, "", fragment))
        return []

    def _probe(self, phrase: Phrase, was_told: bool) -> list[Trace]:
        if not (lines := self._recalled(phrase)):
            advice = "Its recall does not return the text, but memhub cannot see into its store."
            return [self._trace("unchecked", advice)]
        advice = "Erasing tells it of the removal, and asks it again."
        if was_told:
            advice = f"It still recalls the text. {self._way_to_delete()}"
        return [Trace(self.plugin.name, phrase.excerpt(lines[0]), state="remains", advice=advice)]

    def _recalled(self, phrase: Phrase) -> list[str]:
        """What it would put before the model that holds the phrase."""
        if (start := self.plugin.start) and start.error:
            raise MemhubError(f"It could not start: {start.error}")
        query = redact(phrase.text)  # A key must not reach a service that never had it.
        # Some providers search only when they are told ahead.
        self._invoke("memhub_event", event=Event("queue_prefetch", {"query": query}))
        offered = self._invoke(
            "memhub_prefetch",
            query=query,
            earlier=(),
            deadline=Deadline.after(self.plugin.deadline_s),
            explain=lambda line, source="": None,
            muted=lambda source: False,
        )
        items = as_items([*offered, *self._invoke("memhub_system_prompt")])
        return [text for item in items for text in (item.text, item.label) if phrase.is_in(text)]

    def _way_to_delete(self) -> str:
        schemas = [r.schema for r in self.hub.toolbox.routes() if r.plugin is self.plugin]
        names = [each["name"] for each in schemas if _DELETES.search(each["name"])]
        names = names or [each["name"] for each in schemas if _DELETES.search(str(each))]
        if not names:
            return "It offers no tool that deletes, so use its own program or service."
        tools = " or ".join(f"`{name}`" for name in names[:_MAX_TOOLS])
        return f"Delete it with its tool {tools}, in a chat or through `memhub call`."

    def _invoke(self, hook: str, **arguments: object) -> list[Any]:
        if not self.plugin.implements(hook):
            return []
        return self.hub.dispatcher.invoke(self.plugin, hook, session=self.session, **arguments)

    def _run(
        self, work: Callable[[], Iterable[Trace]], on_error: State = "unchecked"
    ) -> list[Trace]:
        plugin = self.plugin

        def started_work() -> list[Trace]:
            if plugin.start:
                plugin.start.wait(None)
            return [replace(trace, plugin=plugin.name) for trace in work()]

        has_index = self.has_hooks and plugin.implements("memhub_index")
        deadline = Deadline.after(_INDEX_DEADLINE_S if has_index else plugin.slow_deadline_s)
        answer = self.hub.dispatcher.begin(plugin, "Forgetting", started_work, deadline).answer()
        return [self._trace(on_error, str(answer.problem))] if answer.problem else answer.value

    def _trace(self, state: State, advice: str) -> Trace:
        return Trace(self.plugin.name, state=state, advice=advice, plugin=self.plugin.name)


@contextmanager
def participants(hub: Hub, session: Session, *, read_only: bool) -> Iterator[list[Participant]]:
    """Start those plugins that may hold text, and stop them after the block."""
    disabled = _load_disabled(hub)
    hub.start(session, read_only=read_only, only=[n for n, p in hub.plugins.items() if _stores(p)])
    try:
        assert hub.conversation
        found = []
        for name, plugin in hub.plugins.items():
            own_hub = disabled if name in disabled.plugins else hub
            if _stores(own_hub.plugins[name]):
                session = hub.conversation.session_for(plugin)
                if not plugin.active:
                    session = replace(hub.conversation.session, access="off")
                found.append(Participant(own_hub, own_hub.plugins[name], session))
        yield found
    finally:
        hub.stop()


def _load_disabled(hub: Hub) -> Hub:
    """A hub, never started, of the installed plugins that are disabled: their files remain."""
    names = {name for name, plugin in hub.plugins.items() if plugin.state == "disabled"}
    sources = {name: each for name, each in discovery.installed().items() if name in names}
    return Hub(hub.home, sources=sources, overrides={"plugins": {}, "rules": ()})


def _stores(plugin: Plugin) -> bool:
    if plugin.implements("memhub_find"):
        return plugin.state != "unavailable"
    return (
        plugin.hooks is None
        or plugin.implements("memhub_write")
        or plugin.implements("memhub_turn")
    )
