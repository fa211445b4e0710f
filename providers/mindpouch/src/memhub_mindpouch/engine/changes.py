"""Comparing newly learned facts with the vault, which they may repeat, replace or contradict."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import memhub
from memhub import search
from memhub_mindpouch.engine import capture, corrections, files, prompts
from memhub_mindpouch.engine.links import name_of
from memhub_mindpouch.engine.note import Note, digest
from memhub_mindpouch.engine.vault import Vault
from memhub_mindpouch.engine.view import View

_FACTS_PER_REQUEST = 8
_NEIGHBOURS = 4
_SEARCHED = 20
_LEAST_COSINE = 0.2
_MOST_REPLACED = 3


class _Passage(NamedTuple):
    note: Note
    text: str

    @property
    def can_be_replaced(self) -> bool:
        """True for an unreviewed note, unless it mirrors an entry of a memory file."""
        return (self.note.kind, self.note.status) == ("note", "captured")

    @property
    def is_new(self) -> bool:
        """True for a learned fact that has not been compared yet."""
        return bool(self.note.record.get("is_new"))

    @property
    def order(self) -> tuple[bool, str, str, str]:
        """A sort key: first the notes that memhub never replaces, then the others, by date.

        A new fact is compared with the notes that sort before it, so always with those.
        """
        return self.can_be_replaced, when(self.note), self.note.path, self.text


class _Change(NamedTuple):
    new: _Passage
    relation: str
    earlier: _Passage


def tasks(vault: Vault, learning: memhub.Learning) -> Iterator[memhub.LearningTask]:
    """Yield the requests that compare new facts with the notes nearest to them."""
    if not vault.ask(lambda view: view.reader.count("not compared")):
        return
    vault.collection.index.embed(parallel=not learning.background)
    by_owner = vault.ask(partial(_new_facts, vault, learning))
    for neighbours in by_owner.values():
        paths = list(neighbours)
        for start in range(0, len(paths), _FACTS_PER_REQUEST):
            batch = {path: neighbours[path] for path in paths[start : start + _FACTS_PER_REQUEST]}
            if any(len(near) > 1 for near in batch.values()):
                yield _task(vault, batch)


def may_be_sent(view: View, note: Note) -> bool:
    """Return True if a note may be recalled unasked, and so may be shown to the model."""
    copies = (note, *view.originals(note))
    return view.is_current(note) and not any(view.layout.is_search_only(n.path) for n in copies)


def hub_allows(learning: memhub.Learning, view: View, note: Note, text: str) -> bool:
    """Return True if neither forgetting nor a mute keeps a note's text from the model.

    A mute counts if it names the note, a note merged into it, or the chat that it came from.
    """
    copies = (note, *view.originals(note))
    chats = [
        f"chat:{n.record['chat']}" for n in copies if n.status != "yours" and "chat" in n.record
    ]
    return all(learning.may_send(source, text) for source in [*(n.path for n in copies), *chats])


def when(note: Note) -> str:
    """Return the time or the day of a note, in a form that sorts."""
    return str(note.record.get("said") or note.updated or note.date.removeprefix("edited "))


def share_in(text: str, other: str) -> float:
    """Return the share of a text's terms that another text has."""
    terms = set(search.terms(text))
    return len(terms.intersection(search.terms(other))) / max(len(terms), 1)


def _new_facts(
    vault: Vault, learning: memhub.Learning, view: View
) -> dict[str, dict[str, list[_Passage]]]:
    """Return each new fact and then its neighbours, by its owner and its path, oldest first."""
    cues = search.LearnedCues(vault.host)

    def was_refused(note: Note) -> bool:
        """Return True for a learned fact that was discarded in review, and not by forgetting."""
        if note.status != "discarded" or view.layout.is_search_only(note.path):
            return False
        page = files.page_of(vault, note.path)
        return bool(page.text("quote")) and not page.text("retracted_from")

    def owner_of(note: Note) -> str:
        return learning.owner_of(
            memhub.Audience.from_json(note.audience) if note.audience else None
        )

    def usable(ids: Sequence[int], owner: str) -> Iterator[_Passage]:
        for row in view.reader.rows(ids).values():
            note = view.note_of(row)
            # Discarded learned facts are sent too, since only the model can spot a rewording.
            if not (was_refused(note) or may_be_sent(view, note)) or owner_of(note) != owner:
                continue
            if hub_allows(learning, view, note, ": ".join([*note.names[:1], row.text])):
                yield _Passage(view.cite(note), row.text)

    found: dict[str, dict[str, list[_Passage]]] = {}
    for note in sorted(view.having("not compared"), key=when):
        owner = owner_of(note)
        for fact in usable(view.ids(note)[-1:], owner) if owner else ():
            words = " ".join([fact.text, note.record["quote"], *cues(note.cue_digest)])
            rankings = [list(view.reader.search(search.terms(words, view.reader.language)))]
            if similarity := view.reader.similarity(fact.text):
                nearest = similarity.best(_SEARCHED).items()
                rankings.append([id for id, cosine in nearest if cosine >= _LEAST_COSINE])
            near = [fact]
            for ids in rankings:
                others = (each for each in usable(ids, owner) if each not in near)
                # A later fact that is also new gets its own comparison with this one.
                near += [e for e in others if not e.is_new or e.order < fact.order][:_NEIGHBOURS]
            found.setdefault(owner, {})[note.path] = near
    return found


def _task(vault: Vault, neighbours: Mapping[str, list[_Passage]]) -> memhub.LearningTask:
    unique = {each.order: each for near in neighbours.values() for each in near}
    passages = [unique[order] for order in sorted(unique)]
    # An old chat may be read after a newer one, whose facts must then be compared again.
    first = min(near[0].order for near in neighbours.values())
    new = [
        each.order >= first and (each.note.path in neighbours or not each.is_new)
        for each in passages
    ]
    notes = [
        {"note": number, "day": when(note)[:10]}
        | ({"title": note.names[0]} if note.names else {})
        | {"text": text}
        | ({"new": True} if is_new else {})
        for number, ((note, text), is_new) in enumerate(zip(passages, new, strict=True), 1)
    ]

    def check(entry: object) -> _Change | None:
        match entry:
            case {"new": int(a), "relation": "repeats" | "replaces" as relation, "earlier": int(b)}:
                if 1 <= b < a <= len(passages) and new[a - 1]:
                    change = _Change(passages[a - 1], relation, passages[b - 1])
                    return change if _is_plausible(change, neighbours) else None
        return None

    save = partial(_apply, vault, [near[0].note for near in neighbours.values()])
    return memhub.LearningTask(
        "changes", prompts.CHANGES, {"notes": notes}, check=check, save=save, count=len(notes)
    )


def _is_plausible(change: _Change, neighbours: Mapping[str, list[_Passage]]) -> bool:
    new, relation, earlier = change
    shared = share_in(new.text, " ".join([*earlier.note.names, earlier.text]))
    if relation == "repeats":
        return shared >= 0.5
    pairs = ((new, earlier), (earlier, new))
    return shared > 0 or any(b in neighbours.get(a.note.path, ()) for a, b in pairs)


def _apply(vault: Vault, facts: Sequence[Note], changes: list[_Change]) -> None:
    """Act on the model's verdicts, oldest first, for the notes that have not changed since."""
    with vault.writing():
        later = [change.new.note for change in changes if change.new.note not in facts]
        for path, listed in {n.path: n for n in sorted([*facts, *later], key=when)}.items():
            note = _as_it_is(vault, listed)
            if not note or note.status != "captured":
                continue
            verdicts = [
                (relation, _Passage(now, earlier.text))
                for new, relation, earlier in changes
                if new.note.path == path and (now := _as_it_is(vault, earlier.note))
                if now.status not in ("replaced", "removed")
            ]
            outdated = [
                earlier
                for relation, earlier in verdicts
                if relation == "replaces" and earlier.note.status in ("yours", "captured")
            ]
            repeated = {each.note.status for relation, each in verdicts if relation == "repeats"}
            is_refused = not repeated.isdisjoint(("discarded", "false"))
            if listed in facts and (is_refused or (repeated and not outdated)):
                files.writable(vault, path).unlink()
                vault.put([path])
            else:
                _record(vault, note, outdated[:_MOST_REPLACED])


def _record(vault: Vault, note: Note, outdated: Sequence[_Passage]) -> None:
    """Replace the unreviewed notes that a fact outdates, and link to the others."""
    replaced = [
        e.note for e in outdated if e.can_be_replaced and files.is_writable(vault, e.note.path)
    ]
    others = [each for each in outdated if each.note not in replaced]
    additions = {
        "replaces": [files.page_of(vault, each.path).text("id") for each in replaced],
        "contradicts": [files.link_to(each.note) for each in others],
        "contradicted_digests": [digest(each.text) for each in others],
    }
    page = files.page_of(vault, note.path)
    lists = {key: [*page.values(key), *values] for key, values in additions.items() if values}
    # In this order, a crash in between leaves both facts instead of neither.
    files.change(vault, note.path, lists)
    for each in replaced:
        corrections.retire(vault, each.path, "replaced")
    files.change(vault, note.path, {"compared": ""})


def _as_it_is(vault: Vault, listed: Note) -> Note | None:
    """Return a note as it is now, or None if it is gone or its text has changed."""
    notes = vault.ask(
        lambda view: list(map(view.cite, view.having(f"name:{name_of(listed.path)}")))
    )
    same = (note for note in notes if note.path == listed.path)
    return next((note for note in same if note.cue_digest in ("", listed.cue_digest)), None)


def follow_decision(vault: Vault, path: str) -> None:
    """Update the notes that a fact replaced, after a review decision on that fact.

    If the fact was discarded or marked false, they are restored. Otherwise they are retired.
    """
    page = files.page_of(vault, path)
    is_refused = page.text("status") in ("discarded", "false")
    for old in filter(None, (capture.with_id(vault, id) for id in page.values("replaces"))):
        if is_refused and old.status == "replaced":
            corrections.restore(vault, old.path)
        elif not is_refused and old.status == "captured":
            corrections.retire(vault, old.path, "replaced")


def contradicted_by(view: View, fact: Note) -> Iterator[search.Row]:
    """Yield the passages that a fact contradicts. One that was edited since no longer counts."""
    for link in fact.record.get("contradicts", ()):
        if (note := view.resolve(link)) and view.is_current(view.cite(note)):
            yield from (r for r in view.rows(note) if digest(r.text) in fact.record["passages"])


def conflicts(view: View, note: Note, row_id: int) -> Iterator[tuple[search.Row, search.Row]]:
    """Yield each fact and passage that contradict each other, where one of them is this row."""
    for fact in (note, *view.having(f"contradicts:{name_of(note.path)}")):
        if fact.status in ("yours", "captured"):
            for passage in contradicted_by(view, fact):
                if fact is note or passage.id == row_id:
                    yield view.rows(view.cite(fact))[-1], passage


def replaced_texts(vault: Vault, view: View, fact: Note) -> list[str]:
    """Return the texts of the notes that a fact replaced."""
    ids = files.page_of(vault, fact.path).values("replaces")
    notes = (note for note in view.having(*(f"id:{id}" for id in ids)) if note.is_note)
    return [row.text for note in notes for row in view.rows(view.cite(note))]
