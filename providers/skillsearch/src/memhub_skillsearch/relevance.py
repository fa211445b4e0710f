"""How well a skill fits a message, on one scale for any folder and for skills in none.

The index's own BM25 only picks the candidates. Its word weights mean nothing in a small folder,
so no threshold on it could serve five skills and five thousand.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from memhub import search
from memhub_skillsearch.everyday import everyday_terms
from memhub_skillsearch.skill import Skill

MESSAGE_CHARS = 8_000
BODY_CHARS = 40_000

# A word's rarity is counted as if the folder also held this many typical skills.
PRIOR_SKILLS = 100
EVERYDAY_SHARE = 0.3
OTHER_SHARE = 0.02

# These three and the weights in `Need.fit` are set with benchmarks/skills_quality.py.
KEYWORD_THRESHOLD = 0.78
MEANING_THRESHOLD = 2.25
PARAPHRASE_COSINE = 0.55

OPENING_TERMS = 100
TYPICAL_DESCRIPTION_TERMS = 30
TYPICAL_BODY_TERMS = 800


@dataclass(frozen=True)
class Fit:
    strength: float
    """Orders the skills for one message."""
    confidence: float
    """Above zero, the skill is worth injecting without a model's say."""


@dataclass(frozen=True)
class Match:
    skill: Skill
    fit: Fit


def fields_of(skill: Skill) -> dict[str, str]:
    """The text that is searched."""
    description = " ".join((skill.description, *skill.tags))
    return {"name": skill.name, "description": description, "body": skill.body[:BODY_CHARS]}


class Need:
    """A message, as weighted terms."""

    def __init__(
        self,
        message: str,
        folder_size: int = 0,
        frequencies: Callable[[Iterable[str]], Mapping[str, int]] = Counter,
    ) -> None:
        if len(message) > MESSAGE_CHARS:
            message = f"{message[: MESSAGE_CHARS // 2]} {message[-MESSAGE_CHARS // 2 :]}"
        terms = [term for term in search.terms(message) if _is_telling(term)]
        counts = Counter(terms)
        skills_with = frequencies(counts) if folder_size else {}
        self.weights = {
            term: _rarity(term, skills_with.get(term, 0), folder_size) * (1 + math.log(count) / 2)
            for term, count in counts.items()
        }
        self._pairs = set(pairwise(terms))
        # In an unspaced script, a bigram that straddles two words asks for nothing. Every other
        # one does so, and certainly those that overlap a known word.
        overlapping = {
            term
            for pair in self._pairs
            for term, neighbour in (pair, pair[::-1])
            if pair[0][-1] == pair[1][0] and neighbour in everyday_terms()
        }
        self._total = sum(
            weight / 2 * (term not in overlapping) if _is_bigram(term) else weight
            for term, weight in self.weights.items()
        )
        self._is_latin = all(map(str.isascii, counts))
        # Among thousands of skills, any word is in some description by chance.
        self._smallness = 200 / (200 + folder_size)

    def fit_of(self, skill: Skill) -> Fit:
        name, description, body = map(search.terms, fields_of(skill).values())
        return self.fit(name, description, body)

    def fit(
        self,
        name: Sequence[str],
        description: Sequence[str],
        body: Sequence[str],
        cosine: float | None = None,
    ) -> Fit:
        heading = self.weights.keys() & {*name, *description}
        evidence = math.log1p(self._bm25f(name, description, body))
        named = len(heading.intersection(name)) / max(1, len(set(name)))
        phrases = math.log1p(len(self._pairs & {*pairwise(name), *pairwise(description)}))
        # A long message matches something by chance, and a short one has few words to match.
        asked = math.log1p(self._total)
        answered = sum(self.weights[term] for term in heading - everyday_terms())
        covered = self._smallness * min(1, answered / (self._total or 1))
        if cosine is None:
            strength = evidence + 0.3 * named + 0.15 * phrases
            support = evidence + 0.4 * named + 0.5 * phrases + 0.6 * covered
            return Fit(strength, support - 0.42 * asked - KEYWORD_THRESHOLD)
        strength = evidence + 0.3 * named + 1.5 * cosine
        support = evidence + 0.3 * named + 0.6 * phrases + 0.3 * covered + 3.5 * cosine
        confidence = support - 0.3 * asked - MEANING_THRESHOLD
        # To an English model, all texts in another script look alike.
        if self._is_latin:
            confidence = max(confidence, 3.5 * (cosine - PARAPHRASE_COSINE))
        return Fit(strength, confidence)

    def _bm25f(self, name: Sequence[str], description: Sequence[str], body: Sequence[str]) -> float:
        in_description = 1.5 / (0.5 + 0.5 * len(description) / TYPICAL_DESCRIPTION_TERMS)
        in_body = 0.15 / (0.2 + 0.8 * len(body) / TYPICAL_BODY_TERMS)
        mentions: dict[str, float] = {}
        for terms, worth in (
            (name, 3.0),
            (description, in_description),
            (body[:OPENING_TERMS], 2 * in_body),
            (body, in_body),
        ):
            for term, count in Counter(filter(self.weights.__contains__, terms)).items():
                mentions[term] = mentions.get(term, 0) + worth * count
        return sum(self.weights[term] * worth / (worth + 1.5) for term, worth in mentions.items())


def _is_telling(term: str) -> bool:
    return not term.isascii() or (len(term) > 1 and not term.isdigit())


def _is_bigram(term: str) -> bool:
    return len(term) == 2 and term >= "\u0e01"  # Thai is the first of those scripts.


def _rarity(term: str, skills_with: int, folder_size: int) -> float:
    share, worth = (EVERYDAY_SHARE, 0.7) if term in everyday_terms() else (OTHER_SHARE, 1.0)
    return -worth * math.log((skills_with + PRIOR_SKILLS * share) / (folder_size + PRIOR_SKILLS))
