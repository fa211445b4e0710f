"""Finding and erasing a phrase in the hub's own stores: the journal, turn records, hook logs."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from memhub.api.forgetting import Phrase, Trace, normalise
from memhub.api.values import Turn, Write
from memhub.hub.records import Records
from memhub.hub.writes.journal import Journal, Row
from memhub.hub.writes.superseding import remainder
from memhub.manage import hook_log

_ERASED = "[forgotten]"
# Records cut texts and file names short, so the opening of a phrase counts as the phrase.
_OPENING_CHARS = 24
_MIN_OPENING_CHARS = 4
_MIN_CUT_CHARS = 75
_RECORD_VOCABULARY = frozenset({"kind", "door", "status", "reason", "plugin"})


def find_in_journal(home: Path, phrase: Phrase) -> list[Trace]:
    journal = Journal.of(home)
    return [
        Trace(str(journal.path), f"for {row.plugin}: {phrase.excerpt(text)}")
        for row in journal.rows()
        if (text := next(filter(phrase.is_in, _texts(row)), ""))
    ]


def erase_from_journal(home: Path, phrase: Phrase, *, keep_removals: bool) -> set[str]:
    """Take the phrase out of the waiting writes. Returns the plugins that lose a removal."""
    journal, untold = Journal.of(home), set()
    for row in journal.rows():
        if not any(map(phrase.is_in, _texts(row))):
            continue
        change = remainder(row.change, row.superseded) if row.aside else row.change
        if isinstance(change, Write) and phrase.is_in(change.old_text) and not keep_removals:
            untold.add(row.plugin)
        if change and (rest := _without(change, phrase, keep_removals)):
            journal.revive([replace(row, change=rest)])
        else:
            journal.delete([row.id])
    journal.purge()
    return untold


def _texts(row: Row) -> Iterator[str]:
    change = row.change
    if isinstance(change, Turn):
        yield from (change.user, change.assistant)
    else:
        yield from (change.content, change.old_text, *map(str, change.metadata.values()))


def _without(change: Write | Turn, phrase: Phrase, keep_removals: bool) -> Write | None:
    """The half of a write that does not hold the phrase is still owed."""
    if isinstance(change, Turn):
        return None
    content = "" if phrase.is_in(change.content) else change.content
    old_text = "" if phrase.is_in(change.old_text) and not keep_removals else change.old_text
    metadata = {k: v for k, v in change.metadata.items() if not phrase.is_in(str(v))}
    if not content:
        return Write("remove", change.target, "", old_text, metadata) if old_text else None
    return Write("replace" if old_text else "add", change.target, content, old_text, metadata)


def find_in_records(home: Path, phrase: Phrase) -> list[Trace]:
    records = Records(home)
    count = sum(_redacted(each, phrase) != each for each in records.newest_first())
    return [Trace(str(records.path), f"turn records: {count}")] if count else []


def erase_from_records(home: Path, phrase: Phrase) -> None:
    """Blank the texts that hold it. The timings and counts stay."""
    records = Records(home)
    records.rewrite(lambda record: _redacted(record, phrase))
    for left_by_a_kill in records.path.parent.glob(".memhub-*.tmp"):
        left_by_a_kill.unlink(missing_ok=True)


def find_in_hook_logs(home: Path, phrase: Phrase) -> list[Trace]:
    logs = hook_log.texts(home).items()
    return [Trace(str(path), phrase.excerpt(text)) for path, text in logs if phrase.is_in(text)]


def erase_from_hook_logs(home: Path, phrase: Phrase) -> None:
    for trace in find_in_hook_logs(home, phrase):
        Path(trace.place).unlink(missing_ok=True)


def _redacted(value: Any, phrase: Phrase) -> Any:
    if isinstance(value, dict):
        return {
            key: each if key in _RECORD_VOCABULARY else _redacted(each, phrase)
            for key, each in value.items()
        }
    if isinstance(value, list):
        return [_redacted(each, phrase) for each in value]
    return _ERASED if isinstance(value, str) and _holds_opening(value, phrase) else value


def _holds_opening(value: str, phrase: Phrase) -> bool:
    text, opening = normalise(value), normalise(phrase.text)[:_OPENING_CHARS]
    if opening in text:
        return True
    cuts = (opening[:end] for end in range(_MIN_OPENING_CHARS, len(opening)))
    return len(value) >= _MIN_CUT_CHARS and text.endswith(tuple(cuts))
