"""Finding and erasing a phrase in the hub's own stores: the journal, records and logs."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from memhub.api.audience import Audience
from memhub.api.forgetting import Trace
from memhub.api.forgotten import PLACEHOLDER
from memhub.api.given import GivenLog
from memhub.api.phrases import Phrase, words_of
from memhub.api.session import Session
from memhub.api.values import Turn, Write
from memhub.hub import access
from memhub.hub.forgetting.finding import is_terminal
from memhub.hub.records import Record, Records
from memhub.hub.writes.journal import Journal, JournalError, Row
from memhub.hub.writes.superseding import remainder
from memhub.manage import hook_log

# A text in a record that has one of these lengths was probably cut off there.
_CUT_LENGTHS = frozenset({60, 80, 200, 300, 500, 1000})
_MIN_CHARS_BEFORE_CUT = 4
_FIXED_FIELDS = frozenset({"kind", "door", "status", "reason", "plugin", "audience"})
_WAITS = (
    "A removal waits for {0}, and holds the words until it is delivered. `memhub retry` sends "
    "it, and `memhub retry {0} --discard` gives up."
)


def find(session: Session, phrase: Phrase, sources: Collection[str]) -> list[Trace]:
    """Return what the stores hold of the phrase, and of the names of these documents."""
    home, records = session.home, Records(session.home)
    try:
        traces = list(_find_in_journal(session, phrase))
    except JournalError as error:
        traces = [Trace("waiting writes", state="unchecked", advice=str(error))]
    visible = (each for each in records.newest_first() if _may_count(session, each))
    if count := sum(_redacted(each, phrase, sources) != each for each in visible):
        own = session.chat_audience
        traces.append(
            Trace(str(records.path), f"turn records: {count}", is_copy=True, audience=own)
        )
    if _given_sources(given := GivenLog(home), phrase, sources):
        traces.append(Trace(str(given.path), is_copy=True))
    return traces + [Trace(str(path), is_copy=True) for path in _hook_logs(home, phrase)]


def erase_from_journal(home: Path, phrase: Phrase, chosen: Collection[Trace]) -> list[Trace]:
    """Take the phrase out of the chosen waiting writes. Return a trace if that fails."""
    journal, digests = Journal.of(home), {each.digest for each in chosen}
    try:
        for row in filter(lambda row: _digest(row) in digests, journal.rows()):
            change = remainder(row.change, row.superseded) if row.aside else row.change
            if change and (rest := _without(change, phrase)):
                journal.revive([replace(row, change=rest)])
            else:
                journal.delete([row.id])
    except JournalError as error:
        return [Trace("waiting writes", state="failed", advice=str(error))]
    return []


def removals_wait_for(home: Path, phrase: Phrase) -> set[str]:
    """Return the plugins for which a removal of the phrase waits, from any run."""
    with suppress(JournalError):  # The check that follows reports it.
        writes = [(row.plugin, row.change) for row in Journal.of(home).rows()]
        return {name for name, w in writes if isinstance(w, Write) and phrase.is_in(w.old_text)}
    return set()


def erase_from_logs(home: Path, phrase: Phrase, sources: Collection[str]) -> None:
    """Blank the phrase and the names of these documents. Timings and counts stay."""
    records = Records(home)
    records.rewrite(lambda record: _redacted(record, phrase, sources))
    for path in [*_hook_logs(home, phrase), *records.path.parent.glob(".memhub-*.tmp")]:
        path.unlink(missing_ok=True)
    (given := GivenLog(home)).rename(_given_sources(given, phrase, sources), PLACEHOLDER)
    with suppress(JournalError):  # The check that follows reports it.
        Journal.of(home).purge()


def _find_in_journal(session: Session, phrase: Phrase) -> Iterator[Trace]:
    journal = Journal.of(session.home)
    for row in journal.rows():
        if not (text := next(filter(phrase.is_in, _texts(row)), "")):
            continue
        may_see = session.may_see(Session(session.home, **row.session).chat_audience)
        if not (may_see or row.scope == access.scope(session)):
            if not is_terminal(session):
                continue
            text = ""
        trace = Trace(str(journal.path), phrase.excerpt(text), digest=_digest(row))
        if _without(row.change, phrase) == row.change:
            yield replace(trace, state="waiting", advice=_WAITS.format(row.plugin))
        else:
            yield replace(trace, advice=f"It waits to be delivered to {row.plugin}.")


def _may_count(session: Session, record: Record) -> bool:
    """Return True if this session may be told that the record holds a phrase."""
    audience = Audience.from_json(record.get("audience") or {"kind": "personal"})
    return session.chat_audience.kind == "local" or session.may_see(audience, on_request=True)


def _digest(row: Row) -> str:
    return Trace.digest_of(str(row.id), *_texts(row))


def _texts(row: Row) -> Iterator[str]:
    change = row.change
    if isinstance(change, Turn):
        yield from (change.user, change.assistant)
    else:
        yield from (change.content, change.old_text, *map(str, change.metadata.values()))


def _without(change: Write | Turn, phrase: Phrase) -> Write | None:
    """Return the part of a write that must still be delivered. A removal always must."""
    if isinstance(change, Turn):
        return None
    content = "" if phrase.is_in(change.content) else change.content
    metadata = {k: v for k, v in change.metadata.items() if not phrase.is_in(str(v))}
    if content:
        return replace(change, metadata=metadata)
    return (
        Write("remove", change.target, "", change.old_text, metadata) if change.old_text else None
    )


def _hook_logs(home: Path, phrase: Phrase) -> list[Path]:
    return [path for path, text in hook_log.texts(home).items() if phrase.is_in(text)]


def _given_sources(given: GivenLog, phrase: Phrase, sources: Collection[str]) -> list[str]:
    return [each for each in given.sources() if each and (each in sources or phrase.is_in(each))]


def _redacted(value: Any, phrase: Phrase, sources: Collection[str]) -> Any:
    if isinstance(value, dict):
        return {
            key: each if key in _FIXED_FIELDS else _redacted(each, phrase, sources)
            for key, each in value.items()
        }
    if isinstance(value, list):
        return [_redacted(each, phrase, sources) for each in value]
    if not isinstance(value, str):
        return value
    # A captured note is named by its opening words, which may be only a part of the phrase.
    is_name = any(source and source in value for source in sources)
    return PLACEHOLDER if is_name or phrase.is_in(value) or _is_cut_inside(value, phrase) else value


def _is_cut_inside(value: str, phrase: Phrase) -> bool:
    if len(value) not in _CUT_LENGTHS:
        return False
    words, whole = words_of(value), " ".join(words_of(phrase.text))
    endings = (" ".join(words[start:]) for start in range(len(words)))
    return any(len(each) >= _MIN_CHARS_BEFORE_CUT and whole.startswith(each) for each in endings)
