"""From each source's matches to one list."""

import heapq
from collections.abc import Sequence

from memhub_skillsearch.relevance import Match

SHORTLIST = 8
# A local skill this close to the best goes in beside it, confident or not.
RUNNER_UP_GAP = 0.5


def confident_of(ranking: Sequence[Match]) -> list[Match]:
    """Near ties go in together: the order of two close skills is little better than chance."""
    if not any(match.fit.confidence > 0 for match in ranking):
        return []
    near = ranking[0].fit.strength - RUNNER_UP_GAP
    return [m for m in ranking if m.fit.confidence > 0 or m.fit.strength > near]


def fused(local: Sequence[Match], third_party: Sequence[Match]) -> list[Match]:
    """Merge by confidence, keeping the local order. A local skill displaces its copies."""
    names = {match.skill.name.casefold() for match in local}
    bodies = {match.skill.body for match in local}
    others: dict[str, Match] = {}
    for match in third_party:
        if match.skill.name.casefold() not in names and match.skill.body not in bodies:
            bodies.add(match.skill.body)
            others.setdefault(match.skill.id, match)
    room = max(SHORTLIST - len(local), SHORTLIST // 2)
    return list(heapq.merge(local, list(others.values())[:room], key=doubt))


def doubt(match: Match) -> float:
    """A sort key that puts the surest first."""
    return -match.fit.confidence
