"""The engine: every operation on a vault, by name. It knows nothing of the hub or of Hermes."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import memhub
from memhub.search import IndexDamaged
from memhub_mindpouch.engine import capture, health, lookup, mirror, proposals, questions, relations
from memhub_mindpouch.engine.recall import recall
from memhub_mindpouch.engine.vault import Result, Vault

__all__ = ["OPERATIONS", "Vault", "run"]

_FUNCTIONS: tuple[Callable[..., Result], ...] = (
    recall,
    lookup.search,
    capture.remember,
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
    capture.unreviewed,
    capture.mark,
    mirror.mirror,
    health.status,
    health.doctor,
    health.index,
)
OPERATIONS = {function.__name__: function for function in _FUNCTIONS}
"""Each takes the vault, then its parameters. The `mindpouch` command is made from these."""


def run(vault: Vault, op: str, params: Mapping[str, Any]) -> Result:
    if op not in OPERATIONS:
        raise memhub.MemhubError(f"There is no operation {op!r}. Run `mindpouch --help`.")
    if op != "doctor":
        vault.require()
    try:
        return OPERATIONS[op](vault, **params)
    except IndexDamaged:
        # The index is empty now, and every write is safe to repeat.
        return OPERATIONS[op](replace(vault), **params)
