"""Searches that somebody asked for. Unlike recall, they do not hold back a weak match."""

from memhub.search import terms, words
from memhub_mindpouch.engine import questions, relations
from memhub_mindpouch.engine.message import Message
from memhub_mindpouch.engine.note import Note
from memhub_mindpouch.engine.ranking import Match, rank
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
        found = _best_of_each(view, Message(query, view.reader), min(limit, _MOST_RESULTS))
        return [
            _described(view, note) | {"snippet": match.row.text, "score": round(match.score, 3)}
            for note, match in found
        ]

    return {"results": vault.ask(listing)}


def probe(vault: Vault, topic: str) -> Result:
    """Say which notes cover a topic and what is missing, without passages."""

    def report(view: View) -> Result:
        message = Message(topic, view.reader)
        notes = [note for note, _ in _best_of_each(view, message, 10)]
        said = list(dict.fromkeys(words(message.text)))[:50]
        missing = [w for w in said if not any(message.counts.get(term) for term in terms(w))]
        known = [word for word in said if word not in missing]
        links = ((link, note) for note in notes[:3] for link in note.links[:50])
        return {
            "coverage": "none" if not known or not notes else "partial" if missing else "full",
            "known": known,
            "missing": missing,
            "notes": [_described(view, note) for note in notes],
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
            "openQuestions": questions.raised_by(view, message.counts, 10),
        }

    return vault.ask(report)


def _best_of_each(view: View, message: Message, limit: int) -> list[tuple[Note, Match]]:
    best: dict[str, tuple[Note, Match]] = {}
    for match in rank(view, message, everything=True).matches:
        if match.stands_alone and len(best) < limit:
            note = view.cite(view.note_of(match.row))
            if not view.is_outdated(note):  # It may copy a note that is now private.
                best.setdefault(note.path, (note, match))
    return list(best.values())


def _described(view: View, note: Note) -> Result:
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
