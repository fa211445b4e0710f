"""Searches that somebody asked for. Unlike recall, they do not hold back a weak match."""

from collections.abc import Iterable
from functools import partial

from memhub.search import Match, is_small_talk, own_words, score, terms, words
from memhub_mindpouch.engine import questions, relations
from memhub_mindpouch.engine.note import Note
from memhub_mindpouch.engine.vault import Result, Vault
from memhub_mindpouch.engine.view import View

_LABELS = {
    "yours": "your note",
    "captured": "captured, unreviewed",
    "false": "confirmed false",
    "removed": "removed from memory, no longer true",
    "replaced": "replaced in memory, no longer true",
    "discarded": "discarded in review",
}
_MOST_RESULTS = 50


def search(vault: Vault, query: str, limit: int = 10) -> Result:
    """List the best matching notes, with one passage each. Retracted notes are labelled."""

    def listing(view: View) -> list[Result]:
        found = _best_of_each(vault, view, query, min(limit, _MOST_RESULTS))
        return [
            described(view, note)
            | ({"heading": heading} if (heading := view.block(match.row)["heading"]) else {})
            | {"snippet": match.row.text, "score": round(match.score, 3)}
            for note, match in found
        ]

    return {"results": vault.ask(listing)}


def probe(vault: Vault, topic: str) -> Result:
    """Say which notes cover a topic and what is missing, without passages."""

    def report(view: View) -> Result:
        notes = [note for note, _ in _best_of_each(vault, view, topic, 10)]
        said, language = list(dict.fromkeys(words(own_words(topic))))[:50], view.reader.language
        unknown = view.unknown_terms({term for word in said for term in terms(word, language)})
        missing = [word for word in said if unknown.issuperset(terms(word, language))]
        known = [word for word in said if word not in missing]
        links = ((link, note) for note in notes[:3] for link in note.links[:50])
        return {
            "coverage": "none" if not known or not notes else "partial" if missing else "full",
            "known": known,
            "missing": missing,
            "notes": [described(view, note) for note in notes],
            "unwritten": [
                link
                for link, note in links
                if "." not in link and not view.resolve(link, note.path)
            ],
            "relationships": [
                each.described(view)
                for each in relations.touching(view, notes[:3])
                if each.file.status != "rejected"
            ],
            "openQuestions": questions.raised_by(view, terms(topic), 10),
        }

    return vault.ask(report)


def _best_of_each(vault: Vault, view: View, query: str, limit: int) -> list[tuple[Note, Match]]:
    """Return the best matching notes, each with its best match."""
    keep = partial(view.usable, retired=True)
    matches: Iterable[Match]
    if is_small_talk(query):  # The scorer ignores words such as "well" and "will".
        rows = view.reader.containing(query)
        matches = (Match(row, 1.0, "it has these words") for row in rows if keep([row.path]))
    else:
        matches = score(
            view.reader, query, keep=keep, today=vault.host.now().date(), limit=5 * limit
        )
    best: dict[str, tuple[Note, Match]] = {}
    for match in matches:
        if len(best) >= limit:
            break
        note = view.cite(view.note_of(match.row))
        if not view.is_outdated(note):  # A merged note may copy one that is now private.
            best.setdefault(note.path, (note, match))
    return list(best.values())


def described(view: View, note: Note) -> Result:
    """Return a note's path, title, date and standing, as the tools list them."""
    status, label = note.status, _LABELS[note.status]
    if merged := view.successor(note):
        status, label = "superseded", f"superseded by {merged.path}"
    return {
        "path": note.path,
        "title": note.title,
        "date": note.date,
        "standing": status,
        "label": label,
    }
