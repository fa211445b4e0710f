"""One turn's recall: what goes into each section, within `recall_chars`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import memhub
from memhub.search import is_small_talk
from memhub_mindpouch import labels
from memhub_mindpouch.engine import questions, relations
from memhub_mindpouch.engine.gate import consult
from memhub_mindpouch.engine.message import Message, asks_about_a_day
from memhub_mindpouch.engine.note import Note
from memhub_mindpouch.engine.ranking import Match
from memhub_mindpouch.engine.vault import Result, Vault
from memhub_mindpouch.engine.view import View
from memhub_mindpouch.settings import NAME, MindpouchSettings

# Shares of the best passage's score.
_STRONG = 0.6
_WEAKEST = 0.35

_LEADING_NOTES = 3
_MOST_LINKED = 5
_MOST_RELATIONSHIPS = 8
_MOST_GAPS = 3

Offer = tuple[str, Any]
"""A key of the result, and something to list under it."""

_WORDING: dict[str, Callable[[Any], memhub.Item]] = {
    "blocks": labels.passage,
    "relationships": labels.relationship,
    "gaps": labels.gap,
    "openQuestions": labels.question,
}


def recall(
    vault: Vault, query: str, max_questions: int | None = None, eager: bool = False
) -> Result:
    """Give the labelled context for a message, or nothing. --eager takes weak matches too."""
    settings = vault.settings
    if max_questions is None:
        max_questions = settings.inject_questions_max if settings.inject_questions else 0
    if not eager and is_small_talk(query) and not asks_about_a_day(query):
        return _result([], ["Small talk: the vault was not searched."])
    return vault.ask(partial(_recall, settings, query, max_questions, eager))


def _recall(
    settings: MindpouchSettings, query: str, max_questions: int, eager: bool, view: View
) -> Result:
    whole = Message(query, view.reader)
    message, ranking, verdict = consult(view, whole)
    raised = questions.raised_by(view, whole.counts, max_questions)
    offers: list[Offer] = [("openQuestions", question) for question in raised]
    matches = ranking.matches if verdict.speaks or (eager and ranking.has_footing) else []
    if matches:
        matches = [each for each in matches if each.score >= _WEAKEST * matches[0].score]
        matches = _within(matches, int(1.3 * settings.recall_chars))[: settings.recall_limit]
        first, *others = _offers(view, message, matches, settings.recall_limit)
        offers = [first, *offers, *others]
    offers = _fitting(offers, settings.recall_chars)
    search = "keywords and embeddings" if ranking.cosines else "keywords"
    unfinished = [] if view.reader.updated else ["The first index is not finished."]
    cramped = ["No passage fits in `recall_chars`."] if matches and not offers else []
    return _result(offers, [f"Searched by {search}. {verdict.reason}", *unfinished, *cramped])


def _within(matches: Sequence[Match], chars: int) -> list[Match]:
    """Wording a passage costs time, so those that have no chance of fitting are dropped first."""
    kept = []
    for match in matches:
        kept.append(match)
        if (chars := chars - min(len(match.row.text), 400) - 10) < 0:
            break
    return kept


def _offers(view: View, message: Message, matches: Sequence[Match], limit: int) -> Iterator[Offer]:
    """The most deserving first: strong matches, then what qualifies them, then weak matches."""
    notes = [view.cite(view.note_of(match.row)) for match in matches]
    blocks = [
        ("blocks", view.block(match.row) | {"lane": note.status})
        for match, note in zip(matches, notes, strict=True)
    ]
    strong = sum(match.score >= _STRONG * matches[0].score for match in matches)
    leading = list({note.path: note for note in notes[:strong]}.values())[:_LEADING_NOTES]
    related = sorted(_related(view, leading), key=lambda each: each.file.status == "open")
    yield from blocks[:_LEADING_NOTES]
    yield from (("relationships", each.described(view)) for each in related[:_MOST_RELATIONSHIPS])
    if gaps := message.unknown_names(view)[:_MOST_GAPS]:
        yield "gaps", ", ".join(gaps)
    strong = max(strong, _LEADING_NOTES)
    yield from blocks[_LEADING_NOTES:strong]
    linked = _linked(view, leading, related, shown={note.path for note in notes})
    yield from (("blocks", block) for block in linked[: limit - len(blocks)])
    yield from blocks[strong:]


def _related(view: View, leading: Sequence[Note]) -> Iterator[relations.Relation]:
    """A merged note inherits the relationships of its originals."""
    originals = [original for note in leading for original in view.originals(note)]
    for each in relations.touching(view, [*leading, *originals]):
        source, target = (view.successor(end) or end for end in (each.source, each.target))
        shown = ("open",) if each.is_merge else ("open", "accepted", "false")
        is_live = source != target and view.is_current(source) and view.is_current(target)
        if is_live and each.file.status in shown:
            yield replace(each, source=source, target=target)


def _linked(
    view: View, leading: Sequence[Note], related: Sequence[relations.Relation], shown: set[str]
) -> list[Result]:
    """The opening passage of each note that a leading note is related or links to."""
    blocks: list[Result] = []
    accepted = [each for each in related if each.file.status == "accepted"]
    for note in leading:
        if note.status == "false":
            continue
        ends = [(each.source, each.target) for each in accepted]
        partners = [end for pair in ends if note in pair for end in pair]
        # A relative link in a merged note leads somewhere only from its original.
        for each in (note, *view.originals(note)):
            partners += relations.linked_from(view, each, 4 * _MOST_LINKED)
        for other in partners:
            other = view.successor(other) or other
            if other.path in shown or len(blocks) >= _MOST_LINKED or not view.is_current(other):
                continue
            shown.add(other.path)
            # The first may be only the properties, or a line of tags.
            rows = view.rows(view.cite(other), 3)
            if row := next((row for row in rows if len(row.text) >= 40), rows[0] if rows else None):
                lane = "false" if other.status == "false" else "linked"
                blocks.append(view.block(row) | {"lane": lane, "via": note.title})
    return blocks


def _fitting(offers: Sequence[Offer], chars: int) -> list[Offer]:
    # `fit` would serve the asides last, but here the order of the offers is what counts.
    worded = [
        replace(_WORDING[key](value), aside=False, key=str(number))
        for number, (key, value) in enumerate(offers)
    ]
    kept = [offers[int(item.key)] for item in memhub.fit(NAME, worded, chars)]
    if any(key == "blocks" and "via" not in value for key, value in kept):
        return kept
    return [offer for offer in kept if offer[0] == "openQuestions"]


def _result(offers: Sequence[Offer], explanation: list[str]) -> Result:
    lists = {key: [value for each, value in offers if each == key] for key in _WORDING}
    return lists | {"explanation": explanation}
