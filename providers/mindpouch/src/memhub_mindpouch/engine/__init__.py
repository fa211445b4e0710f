"""The engine: every operation on a vault, by name. It knows nothing of the hub or of Hermes."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import memhub
from memhub.search import IndexDamaged
from memhub_mindpouch.engine import (
    capture,
    corrections,
    forgetting,
    health,
    listing,
    lookup,
    mirror,
    opening,
    proposals,
    questions,
    reconciling,
    relations,
    review,
)
from memhub_mindpouch.engine.inventory import sources
from memhub_mindpouch.engine.recall import recall
from memhub_mindpouch.engine.vault import Result, Vault, open_collection

__all__ = ["OPERATIONS", "Vault", "open_collection", "run"]

_FUNCTIONS: tuple[Callable[..., Result], ...] = (
    recall,
    lookup.search,
    listing.list_notes,
    opening.open_note,
    opening.passages,
    capture.remember,
    corrections.correct,
    corrections.retract,
    lookup.probe,
    relations.relationships,
    relations.relate,
    proposals.propose_relationships,
    proposals.propose_consolidation,
    proposals.list_proposals,
    proposals.accept_proposal,
    proposals.reject_proposal,
    questions.ask,
    questions.questions,
    questions.answer_question,
    questions.drop_question,
    review.unreviewed,
    review.decided,
    review.mark,
    review.edit,
    review.undo,
    forgetting.find,
    forgetting.erase,
    forgetting.remove_cues,
    forgetting.hidden,
    mirror.mirror,
    reconciling.reconcile,
    sources,
    health.status,
    health.doctor,
    health.index,
)
OPERATIONS = {function.__name__: function for function in _FUNCTIONS}
"""The operations by name. Each takes the vault first, and becomes a `mindpouch` subcommand."""
# The operations that show notes, and the key of the result under which each lists them.
_LISTS = {
    "recall": "blocks",
    "search": "results",
    "probe": "notes",
    "unreviewed": "notes",
    "list_notes": "notes",
}


def run(vault: Vault, op: str, params: Mapping[str, Any]) -> Result:
    """Run an operation, and repeat it once if the index turns out to be damaged."""
    if op not in OPERATIONS:
        raise memhub.MemhubError(f"There is no operation {op!r}. Run `mindpouch --help`.")
    if op != "doctor":
        vault.require()
    try:
        return _run(vault, op, params)
    except IndexDamaged:
        # The index is empty now, and every write is safe to repeat.
        return _run(replace(vault), op, params)


def _run(vault: Vault, op: str, params: Mapping[str, Any]) -> Result:
    """Run an operation, and leave out removed memory entries even if the vault is read-only."""
    stale = reconciling.retire_missing(vault) if op in _LISTS else ()
    result = OPERATIONS[op](vault, **params)
    if stale:
        result[_LISTS[op]] = [e for e in result.get(_LISTS[op], ()) if e["path"] not in stale]
    return result
