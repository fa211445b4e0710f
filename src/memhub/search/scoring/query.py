"""A text as a query against one index: its terms, and what each is worth."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import pairwise

from memhub.search.store.reader import Reader
from memhub.search.text.dates import DateRange, find_dates
from memhub.search.text.english import STOP_WORDS
from memhub.search.text.folding import script_language, split_words
from memhub.search.text.languages import UNLISTED_ZIPF, is_common, zipf
from memhub.search.text.message import names_in
from memhub.search.text.speech import asks_what_happened
from memhub.search.text.tokenizer import HYPHENATED, camel_parts, terms, terms_of, words

_MOST_TERMS = 32
_MOST_CORRECTED = 6
_SHORTEST_ROOT = 5
_MOST_FORMS = 4
_CONTEXT_WEIGHT = 0.7
_EMBEDDED_CHARS = 1000
_LONGEST_DATED_CHARS = 400
_MOST_RANGES = 3
_LONGEST_RANGE_DAYS = 100
_MOST_DATED = 40
_MOST_YEARS_BACK = 10
# A term's rarity is counted as if the index also held this many passages of ordinary prose.
_PRIOR_ENTRIES = 50
_PASSAGE_WORDS = 60
_FUNCTION_WORD_ZIPF = 6.2
_NAME_ZIPF = 4.0
# BM25 costs time for every entry that has a term, and the commonest terms change it least.
_POSTINGS_FLOOR = 3000
_POSTINGS_SHARE = 0.05


@dataclass
class Term:
    word: str
    zipf: float
    is_own: bool
    """It is in the message, and not only in its context."""
    is_name: bool
    repeats: int = 1
    entries: int = 0
    """How many entries have it, in any of its forms."""
    idf: float = 0.0
    correction: str = ""

    @property
    def specificity(self) -> float:
        """From 0 for a word that any text has, to 1 for one that names a subject."""
        return min(1.0, max(0.0, (_FUNCTION_WORD_ZIPF - self.zipf) / 3))

    @cached_property
    def weight(self) -> float:
        """What it is worth in ranking."""
        emphasis = (1 + math.log(self.repeats) / 2) * (1 if self.is_own else _CONTEXT_WEIGHT)
        return self.idf * emphasis * math.sqrt(self.specificity)


class Query:
    def __init__(self, reader: Reader, text: str, context: str, today: date) -> None:
        self.text, self.context = text, context
        self.size, self._language, self._reader = reader.size, reader.language, reader
        self.days: Sequence[DateRange] = ()
        self.dated: list[int] = []
        """The entries about the days that it names."""
        rest = text
        if len(text) <= _LONGEST_DATED_CHARS:
            self.days, rest = find_dates(text, today)
        for days in self.days[:_MOST_RANGES]:
            if (days.last - days.first).days <= _LONGEST_RANGE_DAYS:
                self.dated += self._entries_about(days)
        self.asks_about_days = (
            bool(self.days) and asks_what_happened(text) and all(map(is_common, words(rest)))
        )
        """As in "What did I do yesterday?", the days are its only subject."""
        self.terms: dict[str, Term] = {}
        self.pairs: set[tuple[str, str]] = set()
        # An entry about another day may say "yesterday" too.
        for part, is_own in ((rest if self.dated else text, True), (context, False)):
            names = names_in(part)
            said = list(self._read(part, names))
            self.pairs.update(pairwise(stem for stem, _, _ in said))
            for stem, word, frequency in said:
                if stem in self.terms:
                    self.terms[stem].repeats += 1
                else:
                    self.terms[stem] = Term(word, frequency, is_own, word in names)
        for stem, count in reader.frequencies(self.terms).items():
            self.terms[stem].entries = count
        self.forms = {stem: stem for stem, term in self.terms.items() if term.entries}
        """The query's term that each of the index's terms stands for."""
        if len(self.terms) <= _MOST_TERMS:
            self._add_other_forms()
            self._correct_typos()
        for term in self.terms.values():
            usual = min(0.5, _PASSAGE_WORDS * 10 ** (term.zipf - 9))
            having = min(max(term.entries, 1), self.size) + _PRIOR_ENTRIES * usual
            term.idf = -math.log(having / (self.size + _PRIOR_ENTRIES))
        known = sorted(set(self.forms.values()), key=lambda stem: (-self.terms[stem].weight, stem))
        self.weights = {stem: self.terms[stem].weight for stem in known[:_MOST_TERMS]}
        """The terms that can be found, the most valuable first."""
        self.forms = {form: stem for form, stem in self.forms.items() if stem in self.weights}

    @property
    def searched(self) -> list[str]:
        """The forms that fetch candidates. The others still count when those are scored."""
        room = max(_POSTINGS_FLOOR, _POSTINGS_SHARE * self.size)
        chosen: list[str] = []
        for stem in self.weights:
            if len(chosen) < 2 or self.terms[stem].entries <= room:
                chosen.append(stem)
                room -= self.terms[stem].entries
        return [form for form, stem in self.forms.items() if stem in chosen]

    @property
    def meaning(self) -> str:
        """The text to embed, with its typos mended."""
        text, half = f"{self.context} {self.text}".strip(), _EMBEDDED_CHARS // 2
        if len(text) > _EMBEDDED_CHARS:
            text = f"{text[:half]} {text[-half:]}"
        mended = {term.word: term.correction for term in self.terms.values() if term.correction}
        return re.sub(r"\w+", lambda word: mended.get(word[0].lower(), word[0]), text)

    def _entries_about(self, days: DateRange) -> list[int]:
        """Where no year was said, those of the latest year that has any."""
        for back in range(_MOST_YEARS_BACK if days.year_is_guessed else 1):
            first, last = (f"{day.year - back:04}{day:-%m-%d}" for day in (days.first, days.last))
            if ids := self._reader._dated(first, last, _MOST_DATED):
                return ids
        return []

    def nearness(self, day: str) -> float:
        """1 for a day that the query names. What happened is often written down a little later."""
        if not (self.days and day):
            return 0.0
        try:
            when = date.fromisoformat(day)
            return max(
                1.0
                if when in days
                else 0.6 * (0 < (when - days.last).days <= 7)
                or 0.6 * (days.year_is_guessed and when.replace(year=days.first.year) in days)
                for days in self.days
            )
        except ValueError:
            return 0.0

    def _read(self, text: str, names: set[str]) -> Iterator[tuple[str, str, float]]:
        """Each term, with the word that it comes from and that word's frequency."""
        text = HYPHENATED.sub(self._as_indexed, text)
        for word in split_words(re.sub(r"\b[A-Za-z]+[a-z][A-Z]\w+", self._as_indexed_name, text)):
            if script_language(word):
                yield from self._segments(word)
            elif word in names or (word not in STOP_WORDS and len(word) > 1):
                frequency = zipf(word, self._language)
                frequency = 5.5 if word.isdigit() and len(word) < 4 else frequency
                frequency = min(frequency, _NAME_ZIPF) if word in names else frequency
                yield terms_of(word, self._language)[0], word, frequency

    def _segments(self, run: str) -> Iterator[tuple[str, str, float]]:
        """The bigrams that are words, and the Han characters that are in none of those."""
        bigrams, language = terms_of(run, self._language), script_language(run)
        counts, covered = self._reader.frequencies(bigrams), Counter[int]()
        for at, bigram in enumerate(bigrams):
            frequency = zipf(bigram, language)
            if frequency > UNLISTED_ZIPF or len(bigram) == 1:
                yield bigram, bigram, frequency
                covered.update((at, at + 1))
            elif counts[bigram] or language == "th":  # It may straddle two words.
                yield bigram, bigram, 5.0
        for at, character in enumerate(run):
            if not covered[at] and script_language(character) == "zh":
                yield character, character, zipf(character, language)

    def _has(self, text: str) -> bool:
        counts = self._reader.frequencies(terms(text, self._language))
        return bool(counts) and all(counts.values())

    def _as_indexed(self, word: re.Match[str]) -> str:
        joined = word[1] + word[2]
        return joined if self._has(joined) else word[0]

    def _as_indexed_name(self, name: re.Match[str]) -> str:
        parts = " ".join(camel_parts(name[0]))
        return parts if not self._has(name[0]) and self._has(parts) else name[0]

    def _add_other_forms(self) -> None:
        """The stemmer keeps "allergic" from "allergies", and "Postgres" from "PostgreSQL"."""
        for stem, term in self.terms.items():
            if len(stem) < _SHORTEST_ROOT or not stem.isalpha():
                continue
            ends = range(max(_SHORTEST_ROOT, len(stem) - 3), len(stem))
            roots = self._reader.frequencies(stem[:end] for end in ends)
            for form, count in (roots | self._reader.completions(stem, _MOST_FORMS)).items():
                if count and form not in self.forms and len(form) <= len(stem) + 3:
                    self.forms[form] = stem
                    term.entries += count

    def _correct_typos(self) -> None:
        """Take a word that neither the index nor the language has for the index's nearest."""
        unknown = [
            (stem, term)
            for stem, term in self.terms.items()
            if not term.entries and len(term.word) > 3 and term.word.isalpha()
            if zipf(term.word, self._language) == UNLISTED_ZIPF
        ]
        for stem, term in unknown[:_MOST_CORRECTED]:
            if not (nearest := self._nearest(stem, term.word)):
                continue
            term.correction = nearest[0][2]
            term.zipf = zipf(term.correction, self._language)
            for form, count, _ in nearest:
                self.forms.setdefault(form, stem)
                term.entries += count

    def _nearest(self, stem: str, word: str) -> list[tuple[str, int, str]]:
        from rapidfuzz.distance.OSA import distance

        allowed = 1 if len(word) < 7 else 2
        known = self._reader._spellings(stem[0], len(stem) - 3, len(word) + allowed)
        edits = [
            min(
                distance(word, spelt, score_cutoff=allowed),
                distance(stem, form, score_cutoff=1) * allowed,
            )
            for form, _, spelt in known
        ]
        fewest = min([*edits, allowed])
        nearest = (each for each, count in zip(known, edits, strict=True) if count == fewest)
        return sorted(nearest, key=lambda each: -each[1])[:_MOST_FORMS]
