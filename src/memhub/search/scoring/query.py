"""A text as a query against one index: its terms, its names and days, and the weight of each."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from memhub.search.store.reader import Reader
from memhub.search.text import names
from memhub.search.text.dates import DateRange, find_dates
from memhub.search.text.english import STOP_WORDS
from memhub.search.text.folding import script_language, split_words
from memhub.search.text.languages import is_common, is_rare, specificity, stop_words
from memhub.search.text.message import names_in
from memhub.search.text.speech import asks_what_happened
from memhub.search.text.tokenizer import HYPHENATED, camel_parts, terms, terms_of, words

_JOURNAL_WORDS = {"write", "wrote", "note", "notes", "happen", "happened", "happening", "planned"}
_MOST_TERMS = 32
_MOST_CORRECTED = 6
_SHORTEST_ROOT = 5
_LONGEST_STOP_WORD = 3
_MOST_FORMS = 4
_MOST_NAMESAKES = 3
_MOST_NAMED = 6
_CONTEXT_WEIGHT = 0.7
_EMBEDDED_CHARS = 1000
_LONGEST_DATED_CHARS = 400
_MOST_RANGES = 3
_LONGEST_RANGE_DAYS = 100
_MOST_DATED = 40
_MOST_YEARS_BACK = 10
# A term's rarity is counted as if the index also held this many passages of ordinary prose.
_PRIOR_ENTRIES = 50
_NAME_SPECIFICITY = 0.75
_NUMBER_SPECIFICITY = 0.25
_FRAGMENT_SPECIFICITY = 0.4
_CHARACTER_SPECIFICITY = 0.2
# BM25 costs time for every entry that has a term, and the commonest terms change it least.
_POSTINGS_FLOOR = 3000
_POSTINGS_SHARE = 0.05


@dataclass
class Term:
    word: str
    specificity: float
    """From near 0 for a word that any text may have, to 1 for one that names a subject."""
    is_own: bool
    """It is in the message itself, and not only in the exchange before it."""
    is_name: bool
    repeats: int = 1
    entries: int = 0
    """How many entries have it, in any of its forms."""
    weight: float = 0.0
    correction: str = ""


class Query:
    def __init__(self, reader: Reader, text: str, context: str, today: date) -> None:
        self.text, self.context = text, context
        self.size, self.language, self._reader = reader.size, reader.language, reader
        self.days: Sequence[DateRange] = ()
        self.dated: list[int] = []
        """The entries about the days that it names."""
        rest = text
        if len(text) <= _LONGEST_DATED_CHARS:
            self.days, rest = find_dates(text, today)
        for days in self.days[:_MOST_RANGES]:
            if (days.last - days.first).days <= _LONGEST_RANGE_DAYS:
                self.dated += self._entries_about(days)
        has_subject = any(not is_common(word) for word in set(words(rest)) - _JOURNAL_WORDS)
        self.is_about_days = bool(self.dated) and asks_what_happened(text) and not has_subject
        """The days are its only subject, as in "What did I do yesterday?"."""
        self.terms: dict[str, Term] = {}
        self.pairs: set[tuple[str, str]] = set()
        # An entry about another day may say "yesterday" too.
        self._add_terms(rest if self.dated else text, is_own=True)
        self._add_terms(context, is_own=False)
        for stem, count in reader.frequencies(self.terms).items():
            self.terms[stem].entries = count
        self.forms = {stem: stem for stem, term in self.terms.items() if term.entries}
        """The query's term that each of the index's terms stands for."""
        self.named: dict[str, str] = {}
        """The name that the query uses for each document that it names, by path."""
        self.name_terms: set[str] = set()
        if len(self.terms) <= _MOST_TERMS:
            self._resolve_names()
            self._add_other_forms()
            self._correct_typos()
        for term in self.terms.values():
            term.weight = self._weight_of(term)
        known = sorted(set(self.forms.values()), key=lambda stem: (-self.terms[stem].weight, stem))
        self.weights = {stem: self.terms[stem].weight for stem in known[:_MOST_TERMS]}
        """The terms that the index has, the heaviest first."""
        self.forms = {form: stem for form, stem in self.forms.items() if stem in self.weights}

    @property
    def searched(self) -> list[str]:
        """The forms that are looked up in the index. The other forms count only in scoring."""
        room = max(_POSTINGS_FLOOR, _POSTINGS_SHARE * self.size)
        chosen: list[str] = []
        for stem in self.weights:
            if len(chosen) < 2 or self.terms[stem].entries <= room:
                chosen.append(stem)
                room -= self.terms[stem].entries
        return [form for form, stem in self.forms.items() if stem in chosen]

    @property
    def meaning(self) -> str:
        """The text to embed, with its typos corrected."""
        text, half = f"{self.context} {self.text}".strip(), _EMBEDDED_CHARS // 2
        if len(text) > _EMBEDDED_CHARS:
            text = f"{text[:half]} {text[-half:]}"
        fixes = {term.word: term.correction for term in self.terms.values() if term.correction}
        return re.sub(r"\w+", lambda word: fixes.get(word[0].lower(), word[0]), text)

    def nearness(self, day: str) -> float:
        """Return 1 for a day that the query names, and less for one in the week after it."""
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

    def _entries_about(self, days: DateRange) -> list[int]:
        """Return the entries about these days. If no year was said, use the latest that has any."""
        for back in range(_MOST_YEARS_BACK if days.year_is_guessed else 1):
            first, last = (f"{day.year - back:04}{day:-%m-%d}" for day in (days.first, days.last))
            if ids := self._reader._dated(first, last, _MOST_DATED):
                return ids
        return []

    def _weight_of(self, term: Term) -> float:
        usual_share = 0.1 * 1000**-term.specificity
        having = min(max(term.entries, 1), self.size) + _PRIOR_ENTRIES * usual_share
        idf = -math.log(having / (self.size + _PRIOR_ENTRIES))
        emphasis = (1 + math.log(term.repeats) / 2) * (1 if term.is_own else _CONTEXT_WEIGHT)
        return idf * emphasis * math.sqrt(term.specificity)

    def _add_terms(self, text: str, is_own: bool) -> None:
        capitalised = names_in(text)
        said = list(self._read(text, capitalised))
        self.pairs.update(pairwise(stem for stem, _, _ in said))
        for stem, word, rating in said:
            if stem in self.terms:
                self.terms[stem].repeats += 1
            else:
                self.terms[stem] = Term(word, rating, is_own, word in capitalised)

    def _read(self, text: str, capitalised: set[str]) -> Iterator[tuple[str, str, float]]:
        """Yield each term, with the word that it comes from and that word's specificity."""
        text = HYPHENATED.sub(self._as_indexed, text)
        for word in split_words(re.sub(r"\b[A-Za-z]+[a-z][A-Z]\w+", self._as_indexed_name, text)):
            if script_language(word):
                yield from self._segments(word)
            elif word in capitalised or not self._is_ignored(word):
                rating = specificity(word, self.language)
                rating = _NUMBER_SPECIFICITY if word.isdigit() and len(word) < 4 else rating
                rating = max(rating, _NAME_SPECIFICITY) if word in capitalised else rating
                yield terms_of(word, self.language)[0], word, rating

    def _is_ignored(self, word: str) -> bool:
        # The lists for other languages also have longer words, such as "year", that carry meaning.
        is_short = len(word) <= _LONGEST_STOP_WORD
        return (
            len(word) < 2 or word in STOP_WORDS or (is_short and word in stop_words(self.language))
        )

    def _segments(self, run: str) -> Iterator[tuple[str, str, float]]:
        """Yield the known bigrams of a text without spaces, and then its other characters."""
        bigrams = terms_of(run, self.language)
        counts, covered = self._reader.frequencies(bigrams), set[int]()
        for at, bigram in enumerate(bigrams):
            if counts[bigram] or len(bigram) == 1 or is_common(bigram):
                is_fragment = len(bigram) > 1 and any(map(is_common, bigram))
                most = _FRAGMENT_SPECIFICITY if is_fragment else 1
                yield bigram, bigram, min(most, specificity(bigram, self.language))
                covered.update((at, at + 1))
        for at, character in enumerate(run):
            if at not in covered and not is_common(character):
                yield character, character, _CHARACTER_SPECIFICITY

    def _has(self, text: str) -> bool:
        counts = self._reader.frequencies(terms(text, self.language))
        return bool(counts) and all(counts.values())

    def _as_indexed(self, word: re.Match[str]) -> str:
        joined = word[1] + word[2]
        return joined if self._has(joined) else word[0]

    def _as_indexed_name(self, name: re.Match[str]) -> str:
        parts = " ".join(camel_parts(name[0]))
        return parts if not self._has(name[0]) and self._has(parts) else name[0]

    def _add_forms(self, stem: str, counts: dict[str, int]) -> None:
        for form, count in counts.items():
            if count and form not in self.forms:
                self.forms[form] = stem
                self.terms[stem].entries += count

    def _resolve_names(self) -> None:
        """Find the documents that the query names, and let their other names match as well."""
        said = names.keys_in(f"{self.text}\n{self.context}")
        for key, paths in self._reader.find(said).items():
            if len(paths) <= _MOST_NAMESAKES and len(self.named) < _MOST_NAMED:
                self.named = dict.fromkeys(paths, said[key]) | self.named
        for path, name in self.named.items():
            stems = [stem for stem in terms(name, self.language) if stem in self.terms]
            self.name_terms.update(stems)
            for stem in stems[-1:]:
                self.terms[stem].specificity = max(self.terms[stem].specificity, _NAME_SPECIFICITY)
                others = names.single_words(self._reader._keys_of(path, names.KEY_PREFIX))
                self._add_forms(stem, self._reader.frequencies(terms(others, self.language)))

    def _add_other_forms(self) -> None:
        """Add related words that have another stem, such as "allergies" for "allergic".

        This also joins a name with its longer form, as with "Postgres" and "PostgreSQL".
        """
        for stem in self.terms:
            if len(stem) >= _SHORTEST_ROOT and stem.isalpha():
                ends = range(max(_SHORTEST_ROOT, len(stem) - 3), len(stem))
                forms = self._reader.frequencies(stem[:end] for end in ends)
                forms |= self._reader.completions(stem, _MOST_FORMS)
                self._add_forms(stem, {f: n for f, n in forms.items() if len(f) <= len(stem) + 3})

    def _correct_typos(self) -> None:
        """Replace each unknown word with the closest word in the index.

        A word is unknown if neither the index nor the English word list has it.
        """
        unknown = [
            (stem, term)
            for stem, term in self.terms.items()
            if not term.entries and len(term.word) > 3 and term.word.isalpha()
            if term.specificity == 1 and is_rare(stem)
        ]
        for stem, term in unknown[:_MOST_CORRECTED]:
            if nearest := self._nearest(stem, term.word):
                term.correction = nearest[0][2]
                term.specificity = specificity(term.correction, self.language)
                self._add_forms(stem, {form: count for form, count, _ in nearest})

    def _nearest(self, stem: str, word: str) -> list[tuple[str, int, str]]:
        from rapidfuzz.distance.OSA import distance

        allowed = 1 if len(word) < 9 else 2
        known = self._reader._spellings(stem[0], len(stem) - 3, len(word) + allowed)
        # In a short word, one other letter is more likely another word than a slip.
        known = [each for each in known if len(word) > 6 or _is_slip(word, each[2])]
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


def _is_slip(typed: str, meant: str) -> bool:
    """Return True if the typed word is the other with letters swapped, doubled or missing."""
    return set(typed) == set(meant) or len(meant) > len(typed) > 4
