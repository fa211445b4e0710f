"""Captured notes, proposals and open questions, as entries for `memhub review`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import memhub
from memhub_mindpouch import labels
from memhub_mindpouch.transport import Result

Call = Callable[[str, Mapping[str, Any]], Result]

_VERDICTS = {"keep": "reviewed", "false": "false", "discard": "discarded"}
_DECISIONS = {"yours": "kept", "false": "marked false"}


def entries(call: Call) -> Iterator[memhub.Review]:
    """Yield the entries that await a decision."""
    yield from (_note(call, each) for each in call("unreviewed", {})["notes"])
    proposals = call("list_proposals", {"limit": 10_000})["proposals"]
    yield from (_proposal(call, each) for each in proposals)
    yield from (_question(call, each) for each in call("questions", {})["openQuestions"])


def decided_entries(call: Call) -> Iterator[memhub.Review]:
    """Yield the entries whose decision can still be undone."""
    decided = call("decided", {})
    for key, as_entry in {"notes": _note, "proposals": _proposal, "questions": _question}.items():
        for each in decided[key]:
            yield replace(
                as_entry(call, each),
                decision=_DECISIONS.get(each["status"], each["status"]),
                choices={"undo": partial(call, "undo", {"note": each["path"]})},
                answer=None,
                edit=None,
                follow_up=_memory_follow_up(each) if "entry" in each else None,
            )


def _memory_follow_up(note: Result) -> memhub.FollowUp:
    """Offer to change the entry that a note mirrors, since Hermes puts that in every prompt."""
    file, entry = f"{note['store'].upper()}.md", {"store": note["store"], "old_text": note["entry"]}
    if note["status"] == "edited":
        question = f"Change this entry in {file} too?"
        return memhub.FollowUp(question, "add_memory_entry", entry | {"entry": note["text"]})
    return memhub.FollowUp(f"Remove this entry from {file} too?", "remove_memory_entry", entry)


def _note(call: Call, note: Result) -> memhub.Review:
    path = note["path"]
    properties = "; ".join(f"{key}: {value}" for key, value in note.get("properties", {}).items())
    title = f"{path} ({properties})" if properties else path
    title += "".join(f" It replaces “{text}”" for text in note.get("replaces", ()))
    for other in (conflicts := note.get("contradicts", ())):
        title += f" It contradicts {other['path']} ({other['date']}): “{other['snippet']}”"
    if conflicts:
        title += " Which is true now? Keep this and edit that note yourself, or discard this."
    return memhub.Review(
        path,
        "conflict" if conflicts else "note",
        title,
        note["text"],
        choices={
            choice: partial(call, "mark", {"note": path, "verdict": verdict})
            for choice, verdict in _VERDICTS.items()
        },
        edit=lambda text: call("edit", {"note": path, "content": text}),
        quotation=note.get("quotation", ""),
        day=note["date"],
        chat=note.get("chat", ""),
        audience=labels.audience_of(note),
    )


def _proposal(call: Call, proposal: Result) -> memhub.Review:
    named = {"id": proposal["id"]}
    choices = {
        "accept": partial(call, "accept_proposal", named),
        "reject": partial(call, "reject_proposal", named),
    }
    if proposal["kind"] != "consolidation":
        choices["false"] = partial(call, "reject_proposal", named | {"confirm_false": True})
    title = labels.relationship(proposal | {"status": "open"}).text.removeprefix("- ")
    return memhub.Review(proposal["id"], "proposal", title, proposal["evidence"], choices=choices)


def _question(call: Call, question: Result) -> memhub.Review:
    named = {"id": question["id"]}
    return memhub.Review(
        question["id"],
        "question",
        question["title"],
        choices={"drop": partial(call, "drop_question", named)},
        answer=lambda text: call("answer_question", named | {"answer": text, "reviewed": True}),
        day=question.get("date", ""),
    )
