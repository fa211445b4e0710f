"""Hiding a phrase without erasing it, and the tool `memhub_forget` that lets the model do so."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from memhub.api.audience import Audience
from memhub.api.errors import ToolError
from memhub.api.forgetting import Trace
from memhub.api.forgotten import Forgotten, ForgottenPhrase
from memhub.api.hub_settings import PluginEntry
from memhub.api.memories import memory_entries
from memhub.api.memory_file import FILES
from memhub.api.phrases import Phrase
from memhub.api.session import Session
from memhub.api.tool import tool
from memhub.hookspecs import hookimpl
from memhub.hub.access import Verdict
from memhub.hub.forgetting.finding import Finder, is_terminal
from memhub.hub.plugins.dispatch import Dispatcher
from memhub.hub.plugins.plugin import Plugin

TOOL_PLUGIN = "memhub"
TOOL_NAME = "memhub_forget"
# Listing reads every note and every chat.
_DEADLINE_S = 20.0
_HOW_TO_ERASE = (
    "It is hidden, not erased. Tell the user that they can erase it for good by typing "
    "`/memhub forget` followed by the same words."
)
_NOTHING_FOUND = "Nothing stored has these words yet. If it was said otherwise, use those words."
_REMOVE_ENTRIES = "Remove each of `memory_entries` yourself, with the memory tool."


def hide(session: Session, finders: Sequence[Finder], phrase: Phrase) -> list[Trace]:
    """Keep the phrase out of recall and tools, and return the traces that hold it."""
    with Forgotten.editing(session.home) as forgotten:
        entry = forgotten.add(phrase)
        entry.hidden_in = [*_by_others(entry, session), session.chat_audience.to_json()]
        entry.hidden = True
    traces = []
    for finder in finders:
        found = finder.find(phrase)
        traces += found + finder.forget(phrase, "retract", found)
    with Forgotten.editing(session.home) as forgotten:
        # Hide a whole document if erasing would delete it, or if its name holds the phrase.
        whole = [t for t in traces if t.source and (t.can_be_chosen or phrase.is_in(t.source))]
        entry = forgotten.add(phrase)
        digests = (forgotten.digest(f"{trace.plugin}/{trace.source}") for trace in whole)
        entry.sources = sorted({*entry.sources, *digests})
    return traces


def restore(session: Session, finders: Iterable[Finder], phrase: Phrase | None) -> int:
    """Undo `hide` for one phrase, or for all with None. Return how many were restored.

    What another owner hid stays hidden, unless this is the person at the terminal.
    """
    count = 0
    with Forgotten.editing(session.home) as forgotten:
        for key in [forgotten.key_of(phrase)] if phrase else list(forgotten.phrases):
            entry = forgotten.phrases.get(key, ForgottenPhrase([], []))
            entry.hidden_in = [] if is_terminal(session) else _by_others(entry, session)
            if entry.hidden_in:
                continue
            count += entry.hidden
            forgotten.unmark(key)
            entry.hidden, entry.sources = False, []
            if not entry.erased:
                forgotten.phrases.pop(key, None)
    if phrase and count:
        for finder in finders:
            finder.forget(phrase, "restore", finder.find(phrase))
    return count


def for_own_data(forgotten: Forgotten, session: Session) -> Forgotten:
    """Return the record to use when filtering this owner's private data.

    Phrases that only other owners asked to hide do not count as hidden in it.
    """
    if not (forgotten.phrases and session.person) or session.is_connected_agent:
        return forgotten
    phrases = {
        key: replace(entry, hidden=False)
        for key, entry in forgotten.phrases.items()
        if entry.hidden_in and entry.hidden_in == _by_others(entry, session)
    }
    return replace(forgotten, phrases=forgotten.phrases | phrases)


def _by_others(entry: ForgottenPhrase, session: Session) -> list[dict[str, Any]]:
    return [chat for chat in entry.hidden_in if not session.may_see(Audience.from_json(chat))]


class ForgetTool:
    """Offers `memhub_forget`, as a plugin of the hub's own."""

    def __init__(self, plugins: Collection[Plugin], dispatcher: Dispatcher) -> None:
        self._plugins, self._dispatcher = plugins, dispatcher
        self.plugin = Plugin(TOOL_PLUGIN, PluginEntry(private=False), _DEADLINE_S, instance=self)
        self.plugin.hooks = frozenset({"memhub_tools"})
        if any(each.state == "on" and each.private for each in plugins):
            self.plugin.state = "on"
            dispatcher.register(self.plugin)

    def admit(self, session: Session) -> None:
        """Offer the tool if this is an owner's primary agent, and a private plugin serves it."""
        is_primary = session.agent_context == "primary" and not session.is_connected_agent
        has_memory = any(each.private and each.verdict.access == "full" for each in self._plugins)
        self.plugin.active = session.owner and is_primary and has_memory
        self.plugin.verdict = Verdict("full" if self.plugin.active else "off")

    def _finders(self, session: Session) -> list[Finder]:
        return [
            Finder(each, self._dispatcher, replace(session, access=each.verdict.access))
            for each in self._plugins
            if each.state == "on" and each.implements("memhub_find")
        ]

    @hookimpl
    def memhub_tools(self) -> list[Callable[..., Any]]:
        return [self.forget]

    @tool(name=TOOL_NAME, doors=("hermes", "cli"))
    def forget(self, session: Session, text: str, undo: bool = False) -> dict[str, Any]:
        """When the user says to forget something, hide it from memory. text: its key words, in
        the order said."""
        phrase = Phrase(text)
        if undo:
            return {"restored": bool(restore(session, self._finders(session), phrase))}
        try:
            traces = hide(session, self._finders(session), phrase)
        except OSError as error:
            raise ToolError(f"It is not hidden: {error.strerror}. Tell the user.") from error
        count = sum(t.state in ("found", "remains") and not t.is_copy for t in traces)
        entries = [
            {"target": target, "entry": entry}
            for target in FILES
            for entry in memory_entries(session.home, target) or ()
            if phrase.is_in(entry)
        ]
        notes = [_REMOVE_ENTRIES] * bool(entries) + [_NOTHING_FOUND] * (not count) + [_HOW_TO_ERASE]
        notes += [f"{t.plugin} failed: {t.advice}" for t in traces if t.state == "failed"]
        return {"hidden": count, "memory_entries": entries, "note": " ".join(notes)}
