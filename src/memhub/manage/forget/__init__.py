"""Finding everything that holds a text, and erasing what is memhub's to erase.

Each step is safe to repeat, and no step hides from a later run what an unfinished one left.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from memhub.api.errors import MemhubError, SettingsError
from memhub.api.forgetting import ForgetAction, Phrase, Trace
from memhub.api.hub_settings import state_dir
from memhub.api.memories import prune_origins
from memhub.api.session import Session
from memhub.hub import access
from memhub.hub.core import Hub
from memhub.hub.masking import mask_for
from memhub.hub.records import Records
from memhub.hub.writes.journal import JournalError
from memhub.manage.forget import stores
from memhub.manage.forget.plugins import Participant, participants
from memhub.manage.forget.sweep import sweep

_SIDE_FILE = re.compile("-(?:wal|shm|journal)$")
_UNTOLD = "It did not take the removal. Run this again once it works."


def forget(
    build: Callable[[], Hub], session: Session, text: str, action: ForgetAction | None = None
) -> list[Trace]:
    """Take the action, if any, and list the places that held or hold the text.

    `build` makes a hub that is not started. Only a person's own command may `erase`.
    """
    phrase, hub = Phrase(text), build()
    if hub.refusal:
        raise SettingsError(hub.refusal)
    if not access.is_owner(session, hub.settings):
        raise MemhubError("Only the owner can make memhub forget. See `owners` in memhub.json.")
    mask, traces = mask_for(hub.settings), _run(hub, build, session, phrase, action)
    return [replace(each, excerpt=mask(each.excerpt), advice=mask(each.advice)) for each in traces]


def _run(
    hub: Hub,
    build: Callable[[], Hub],
    session: Session,
    phrase: Phrase,
    action: ForgetAction | None,
) -> list[Trace]:
    if action is None:
        return _survey(hub, session, phrase, None)
    if action != "erase":
        with participants(hub, session, read_only=False) as asked:
            failures = _act(hub, asked, phrase, action)
        return failures + _survey(build(), session, phrase, action)
    before = _find_in_stores(hub.home, phrase)
    # Before the start, which would deliver what is about to be forgotten.
    failures = _erase_from_journal(hub.home, phrase, keep_removals=True)
    with participants(hub, session, read_only=False) as asked:
        before += [trace for each in asked for trace in each.find(phrase, was_told=False)]
        failures += _act(hub, asked, phrase, action)
    # In a new hub, because a provider may save or cache until it is stopped.
    return _compare(before, failures + _survey(build(), session, phrase, action))


def _act(
    hub: Hub, asked: Sequence[Participant], phrase: Phrase, action: ForgetAction
) -> list[Trace]:
    """The memory files first, since other plugins copy from them. Returns what went wrong."""
    failures = []
    for watches_files in (True, False):
        hub.flush()
        for each in asked:
            if each.plugin.implements("memhub_existing") == watches_files:
                failures += each.forget(phrase, action)
    return failures


def _survey(hub: Hub, session: Session, phrase: Phrase, action: ForgetAction | None) -> list[Trace]:
    home, is_erasing = hub.home, action == "erase"
    with participants(hub, session, read_only=action is None) as asked:
        was_told = action in ("erase", "retract")
        traces = [trace for each in asked for trace in each.find(phrase, was_told=was_told)]
    if is_erasing:  # Last, because the plugins' removals and errors pass through these two.
        traces += _erase_from_journal(home, phrase, keep_removals=False)
        stores.erase_from_records(home, phrase)
        stores.erase_from_hook_logs(home, phrase)
        prune_origins(home)
    traces += _find_in_stores(home, phrase)
    erasers = [] if is_erasing else [each.plugin.name for each in asked if each.has_hooks]
    # Their texts were just searched, and a short number also turns up in their timestamps.
    searched = set(map(str, Records(home).files)) if is_erasing else set()
    unclaimed = _unclaimed(home, phrase, traces, erasers)
    return traces + [t for t in unclaimed if not (t.state == "found" and t.place in searched)]


def _erase_from_journal(home: Path, phrase: Phrase, *, keep_removals: bool) -> list[Trace]:
    try:
        untold = stores.erase_from_journal(home, phrase, keep_removals=keep_removals)
    except JournalError as error:
        return [Trace("waiting writes", state="failed", advice=str(error))]
    return [Trace(name, state="unchecked", advice=_UNTOLD, plugin=name) for name in sorted(untold)]


def _find_in_stores(home: Path, phrase: Phrase) -> list[Trace]:
    try:
        waiting = stores.find_in_journal(home, phrase)
    except JournalError as error:
        waiting = [Trace("waiting writes", state="unchecked", advice=str(error))]
    return waiting + stores.find_in_records(home, phrase) + stores.find_in_hook_logs(home, phrase)


def _unclaimed(
    home: Path, phrase: Phrase, claimed: Iterable[Trace], erasers: Sequence[str]
) -> Iterator[Trace]:
    """Each file of the home that holds the phrase and that nobody has named.

    `erasers` are the plugins that have yet to erase it from their own folders.
    """
    named = {trace.place: trace for trace in claimed}
    for place, reason in sweep(home, phrase).items():
        if place in named:
            continue
        database = named.get(_SIDE_FILE.sub("", place))
        if reason:
            yield Trace(place, state="unchecked", advice=reason)
        elif database:
            yield replace(database, place=place, excerpt="", source="")
        else:
            yield _describe(home, Path(place), erasers)


def _describe(home: Path, path: Path, erasers: Sequence[str]) -> Trace:
    advice = "It is not memhub's. Edit or delete it."
    if path.name.startswith("state.db"):
        advice = "Hermes's own chats. `hermes sessions delete ID` deletes one."
    elif path.is_relative_to(state_dir(home)):
        folder = path.relative_to(state_dir(home)).parts[0]
        if folder in erasers:
            return Trace(str(path), plugin=folder)
        if folder.startswith(("journal.db", "records.")):
            return Trace(str(path))
        advice = "If it indexes a file above, change that file. Indexes are safe to delete."
    elif _SIDE_FILE.sub("", path.suffix) in (".db", ".sqlite", ".sqlite3"):
        advice = "Another program's database. Delete the text through that program."
    return Trace(str(path), state="remains", advice=advice)


def _compare(before: Sequence[Trace], after: Sequence[Trace]) -> list[Trace]:
    """A trace is erased only if its plugin has looked again, and has not found it."""
    unsure = {t.plugin for t in after if t.state in ("unchecked", "failed") and t.place == t.plugin}
    places = {trace.place for trace in after}
    erasable = ("found", "retracted")
    erased = [
        replace(trace, state="erased", advice="")
        for trace in before
        if trace.state in erasable and trace.plugin not in unsure and trace.place not in places
    ]
    left = [replace(t, state="failed") if t.state in erasable else t for t in after]
    return list(dict.fromkeys([*erased, *left]))
