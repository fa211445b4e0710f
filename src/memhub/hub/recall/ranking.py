"""The `memhub_rank` hook, through which a plugin gives every plugin's items new scores."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from memhub.api.block import checked_score
from memhub.api.errors import MemhubError
from memhub.api.values import Deadline, Item, Turn
from memhub.hub.access import RECALLS
from memhub.hub.conversation import Conversation
from memhub.hub.plugins.plugin import Plugin
from memhub.hub.recall.ordering import sorted_among

Candidates = dict[Plugin, list[Item]]


def rank(
    conversation: Conversation,
    candidates: Candidates,
    query: str,
    earlier: Sequence[Turn],
    latest: Deadline,
) -> Candidates:
    """Return the candidates after each `memhub_rank` in turn. Nothing waits beyond `latest`."""
    for ranker in conversation.with_access(*RECALLS):
        if not (candidates and ranker.implements("memhub_rank")):
            continue
        deadline = Deadline.after(min(ranker.deadline_s, latest.remaining))
        work = partial(_rescore, conversation, ranker, candidates, query, earlier, deadline)
        answer = conversation.dispatcher.begin(ranker, "memhub_rank", work, deadline).answer()
        conversation.record_problems({ranker: answer})
        candidates = answer.value or candidates
    return candidates


def _rescore(
    conversation: Conversation,
    ranker: Plugin,
    candidates: Candidates,
    query: str,
    earlier: Sequence[Turn],
    deadline: Deadline,
) -> Candidates:
    conversation.wait_for_start(ranker)
    items = tuple(item for offered in candidates.values() for item in offered)
    scores = conversation.invoke(
        ranker, "memhub_rank", query=query, earlier=earlier, items=items, deadline=deadline
    )
    if not scores:
        return candidates
    if len(scores) != len(items):
        raise MemhubError(
            f"memhub_rank gave {len(scores)} scores for {len(items)} items. Give one for each."
        )
    basis = f"set by {ranker.name}"
    rescored = (
        item if score is None else replace(item, score=checked_score(score), basis=basis)
        for item, score in zip(items, scores, strict=True)
    )
    return {
        plugin: _best_first([next(rescored) for _ in offered])
        for plugin, offered in candidates.items()
    }


def _best_first(items: list[Item]) -> list[Item]:
    """Sort the items that have a score. The others keep their places."""
    return sorted_among(items, lambda item: item.score is not None, lambda item: item.score or 0)
