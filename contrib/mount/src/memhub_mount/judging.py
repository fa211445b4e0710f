"""Scoring a provider's search results. Text that it always sends, such as a profile, is kept."""

import re
from collections.abc import Sequence
from dataclasses import replace

import memhub
from memhub import search

# The provider has already selected its results, so only plainly unrelated ones should be dropped.
PRIOR = 3.0
MOST_JUDGED = 30

_ALWAYS_SENT = re.compile(
    r"\b(?:profile|persona|preferences?|identity|representation|cards?|summary|synthesis|self"
    r"|about|bio|core|pinned|persistent\)|standing|always|rules|instructions|directives|guidelines"
    r"|recent context|reminders)(?!\w)",
    re.IGNORECASE,
)
_RESULTS = re.compile(
    r"\b(?:memor(?:y|ies)|recall\w*|relevant|related|results?|search\w*|match\w*|retriev\w*"
    r"|facts|context|knowledge|wiki)\b",
    re.IGNORECASE,
)
_FIELD = re.compile(r"[-*\s]*((?:\w+ ){0,2}\w+)\**:")


def judged(
    items: Sequence[memhub.Item], query: str, earlier: Sequence[memhub.Turn], host: memhub.Host
) -> list[memhub.Item]:
    """Return the items, with a score on each search result.

    Nothing is scored without embeddings, since the provider may have searched by meaning.
    """
    model, today = host.embedding_model, host.now().date()
    results = [item for item in items if _is_search_result(item)][:MOST_JUDGED]
    if not results or search.model_problem(model):
        return list(items)
    texts = [
        f"{item.label} {item.short or item.text}".strip().removeprefix("- ") for item in results
    ]
    entries = [search.Entry({"text": text}, text) for text in texts]
    matches = search.judge(entries, query, earlier, model=model, prior=PRIOR, today=today)
    is_small_talk = search.is_small_talk(search.own_words(query))
    scored = {
        item: replace(item, score=match.score, basis=match.basis)
        for item, match in zip(results, matches, strict=True)
        if match.cosine is not None or (is_small_talk and not match.score)
    }
    return [scored.get(item, item) for item in items]


def _is_search_result(item: memhub.Item) -> bool:
    """Return True if the item has no heading, or one that names search results."""
    headings = f"{item.section} {item.label}".strip()
    field = found[1] if (found := _FIELD.match(item.text)) else ""
    if _ALWAYS_SENT.search(f"{headings} {field}"):
        return False
    return not headings or bool(_RESULTS.search(headings))
