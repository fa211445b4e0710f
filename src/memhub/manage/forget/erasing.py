"""Erasing what a plan listed, and checking that it has gone.

Each step is safe to repeat, so a run that was killed is finished by running it again.
"""

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from memhub.api.forgetting import Trace
from memhub.api.forgotten import Forgotten
from memhub.api.memories import prune_origins
from memhub.api.phrases import Phrase
from memhub.api.session import Session
from memhub.api.values import Write
from memhub.hub import access
from memhub.hub.core import Hub
from memhub.hub.forgetting import hiding
from memhub.hub.forgetting.removals import removal_request
from memhub.hub.recall.pins import SECTION_MARK
from memhub.hub.writes.journal import Journal, JournalError
from memhub.manage.forget import other_files, stores
from memhub.manage.forget.planning import listed, require_owner, shown
from memhub.manage.forget.plugins import Plugins
from memhub.manage.hubs import started
from memhub.manage.muting import editing_names

_KEPT = "It was not chosen, or it has changed since it was listed."
_ALL_OR_NOTHING = "This plugin can only erase all of its matches at once. Choose all, or none."
_FOLLOWS = "It holds the text for as long as what you kept does."


@dataclass(frozen=True)
class Outcome:
    traces: list[Trace]
    """What was erased, and what still holds the text."""
    skipped: int
    """How many of the chosen things had changed or gone since they were listed."""


def apply(hub: Hub, session: Session, text: str, ids: Collection[str] | None = None) -> Outcome:
    """Erase the things that have these ids from `plan`, or with None all that hold the text now.

    Indexes and records follow by themselves. The hub must not have been started.
    """
    phrase, session = Phrase(text), require_owner(hub, session)
    plugins = Plugins(hub, session)
    before = listed(plugins, phrase) + list(map(plugins.unsearched, plugins.providers))
    chosen = [each for each in before if each.can_be_chosen and (ids is None or each.id in ids)]
    unknown = set(ids or ()) - {each.id for each in before}
    requests = _removal_requests(plugins, chosen, unknown)
    _record(hub, phrase, [name for name, ids in requests.items() if not ids])

    # First, because starting a plugin would deliver what is about to be forgotten.
    failures = stores.erase_from_journal(hub.home, phrase, chosen)

    def queue(writes: Sequence[Write], names: Sequence[str]) -> None:
        Journal.of(hub.home).append(session, access.scope(session), writes, names)

    for name, only in requests.items():
        try:
            queue([removal_request(phrase, only)], [name])
        except JournalError as error:
            failures.append(Trace(name, state="failed", advice=str(error), plugin=name))
    for finder in plugins.finders:
        own = [each for each in before if each.plugin == finder.plugin.name]
        traces = [each for each in own if each in chosen or each.is_copy]
        if not finder.takes_traces and any(e.can_be_chosen and e not in chosen for e in own):
            failures += [replace(e, state="failed", advice=_ALL_OR_NOTHING) for e in traces]
            continue
        takers = [p for p in hub.plugins.values() if plugins.takes_removals(p)]
        publish = partial(queue, names=[p.name for p in takers if p.name != finder.plugin.name])
        finder = replace(finder, session=replace(finder.session, publish=publish))
        failures += finder.forget(phrase, "erase", traces)

    after = list(_deliver(plugins, phrase, stores.removals_wait_for(hub.home, phrase), requests))
    # Last, because the plugins' removals and errors pass through these stores.
    stores.erase_from_logs(hub.home, phrase, {e.source for e in chosen if e.state == "found"})
    prune_origins(hub.home)
    after += listed(plugins, phrase)
    _unname(hub, {(each.plugin, each.source) for each in chosen if each.state != "remains"}, after)
    after += other_files.find(session, phrase, after, erasers=None)
    traces = _compare(before, chosen, failures, after)
    skipped = [each for each in unknown if each.partition(":")[0] not in {*requests, "files"}]
    return Outcome(shown(hub, session, traces), len(skipped))


def undo(hub: Hub, session: Session, text: str = "") -> int:
    """Restore a text that `memhub_forget` hid, or all of them. Return how many there were."""
    session = require_owner(hub, session)
    return hiding.restore(session, Plugins(hub, session).finders, Phrase(text) if text else None)


def _removal_requests(
    plugins: Plugins, chosen: Sequence[Trace], other_ids: Collection[str]
) -> dict[str, list[str]]:
    """Return the providers to tell, each with the ids of its chosen results, or none for all."""
    requests = {}
    for provider in filter(plugins.takes_removals, plugins.providers):
        results = [each for each in other_ids if each.startswith(f"{provider.name}:")]
        if results or any(each.plugin == provider.name for each in chosen):
            requests[provider.name] = results
    return requests


def _record(hub: Hub, phrase: Phrase, providers: Collection[str]) -> None:
    with Forgotten.editing(hub.home) as forgotten:
        entry = forgotten.add(phrase)
        entry.erased, entry.plugins = time.time(), sorted({*entry.plugins, *providers})
        for causes in forgotten.messages.values():  # Hidden messages can no longer be restored.
            if hidden := causes.pop(forgotten.key_of(phrase), None):
                causes[""] = sorted({*causes.get("", ()), *hidden})


def _unname(hub: Hub, chosen: set[tuple[str, str]], left: Sequence[Trace]) -> None:
    """Remove the pins and mutes of erased documents, whose names may reveal their first words."""
    erased = chosen - {(each.plugin, each.source) for each in left}
    for setting in filter(partial(getattr, hub.settings), ("pinned", "muted")):
        with editing_names(hub.home, setting) as entries:
            for plugin, names in entries.items():
                names[:] = [n for n in names if (plugin, n.split(SECTION_MARK)[0]) not in erased]


def _deliver(
    plugins: Plugins, phrase: Phrase, told: Collection[str], searched: Collection[str]
) -> Iterator[Trace]:
    """Deliver the queued removals, and yield what is then known of each provider."""
    yield from (plugins.unsearched(p) for p in plugins.providers if p.name not in searched)
    if not (told or searched):
        return
    with started(plugins.hub, plugins.session, backlog=True, only={*told, *searched}):
        plugins.deliver({*told, *searched})
        for provider in filter(lambda each: each.name in searched, plugins.providers):
            for trace in plugins.search(provider, phrase):
                if trace.state == "remains":
                    advice = f"It still has the text. {plugins.delete_hint(provider)}"
                    trace = replace(trace, advice=advice)
                yield replace(trace, selectable=False)


def _compare(
    before: Sequence[Trace],
    chosen: Sequence[Trace],
    failures: Sequence[Trace],
    after: Sequence[Trace],
) -> list[Trace]:
    """Return the report. A thing is erased only if its plugin no longer finds it."""
    unsure = {
        each.plugin
        for each in (*failures, *after)
        if each.state in ("unchecked", "failed") and each.place == each.plugin
    }
    chosen_ids, failed_ids, left_ids = (
        {e.id for e in group} for group in (chosen, failures, after)
    )
    keeps_some = any(
        e.can_be_chosen and e.id not in chosen_ids for e in after if e.place != e.plugin
    )
    erased = [
        replace(each, state="erased", advice="", source="")
        for each in before
        if each.state in ("found", "retracted") and (each.is_copy or each.id in chosen_ids)
        if each.id not in left_ids and each.plugin not in unsure
        if not (each.is_copy and any(other.place == each.place for other in after))
    ]

    def final(trace: Trace) -> Trace:
        if trace.is_copy and trace.state == "found":
            return replace(trace, state="remains", advice=_FOLLOWS) if keeps_some else failed(trace)
        if not trace.can_be_chosen or trace.state == "unchecked":
            return trace
        return failed(trace) if trace.id in chosen_ids else replace(trace, advice=_KEPT)

    def failed(trace: Trace) -> Trace:
        return replace(trace, state="failed", advice="")

    return [*erased, *failures, *(final(each) for each in after if each.id not in failed_ids)]
