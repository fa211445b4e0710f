"""Merging the local matches and the catalogs' matches into one list."""

import heapq
from collections.abc import Sequence

from memhub_skillsearch.library import Match

SHORTLIST = 8


def fused(local: Sequence[Match], third_party: Sequence[Match]) -> list[Match]:
    """Return the matches by score, without third-party copies of a local skill."""
    names = {match.skill.name.casefold() for match in local}
    bodies = {match.skill.body for match in local}
    others: dict[str, Match] = {}
    for match in sorted(third_party, key=lambda match: -match.score):
        if match.skill.name.casefold() not in names and match.skill.body not in bodies:
            bodies.add(match.skill.body)
            others.setdefault(match.skill.id, match)
    room = max(SHORTLIST - len(local), SHORTLIST // 2)
    return list(heapq.merge(local, list(others.values())[:room], key=lambda match: -match.score))
