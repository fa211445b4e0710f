"""Captured notes, proposals and open questions, as entries for `memhub review`."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import memhub
from memhub_mindpouch import labels
from memhub_mindpouch.transport import Result

Call = Callable[[str, Mapping[str, Any]], Result]

_VERDICTS = {"keep": "reviewed", "false": "false", "discard": "discarded"}


def entries(call: Call) -> Iterator[memhub.Review]:
    yield from (_note(call, each) for each in call("unreviewed", {})["notes"])
    proposals = call("list_proposals", {"limit": 10_000})["proposals"]
    yield from (_proposal(call, each) for each in proposals)
    yield from (_question(call, each) for each in call("questions", {})["openQuestions"])


def _note(call: Call, note: Result) -> memhub.Review:
    path = note["path"]
    choices = {
        choice: partial(call, "mark", {"note": path, "verdict": verdict})
        for choice, verdict in _VERDICTS.items()
    }
    return memhub.Review(path, "note", f"{path} ({note['date']})", note["text"], choices=choices)


def _proposal(call: Call, proposal: Result) -> memhub.Review:
    named = {"id": proposal["id"]}
    choices = {
        "accept": partial(call, "accept_proposal", named),
        "reject": partial(call, "reject_proposal", named),
    }
    if proposal["kind"] != "consolidation":
        choices["false"] = partial(call, "reject_proposal", named | {"confirm_false": True})
    title = labels.relationship(proposal).text.removeprefix("- ")
    return memhub.Review(proposal["id"], "proposal", title, proposal["evidence"], choices=choices)


def _question(call: Call, question: Result) -> memhub.Review:
    named = {"id": question["id"]}
    return memhub.Review(
        question["id"],
        "question",
        question["title"],
        choices={"drop": partial(call, "drop_question", named)},
        answer=lambda text: call("answer_question", named | {"answer": text}),
    )
