"""Finding a phrase in a text by whole words, and splitting a text into sentences.

Only the standard library is imported, because the search of a home runs this in a bare process.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from memhub.api.errors import MemhubError

Span = tuple[int, int]
"""The start and the end of a part of a text."""

_MIN_BYTES = 3
_MAX_CHARS = 10_000
_MAX_GAP_WORDS = 2
_MAX_GAP_TOKENS = 12
_MAX_SENTENCES_SHOWN = 5
_CONTEXT_CHARS = 120

# Accents and vowel signs belong to a word, but `\w` leaves them out.
_MARKS = (
    "\u0300-\u036f\u0483-\u0489\u0591-\u05bd\u05bf-\u05c2\u0610-\u061a\u064b-\u065f\u0670"
    "\u0900-\u0963\u0971-\u0dff\u1ab0-\u1aff\u1dc0-\u1dff"
)
# These scripts put no space between words or, in Korean, before a particle. Each of their
# characters is matched like a word.
_CJK = "\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\uff66-\uff9d"
_SOUTHEAST_ASIAN = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3"
_UNSPACED = re.compile(f"[{_CJK}{_SOUTHEAST_ASIAN}]")
_WORD = rf"(?:[^\W_{_CJK}{_SOUTHEAST_ASIAN}]|[{_MARKS}])+"
_TOKEN = re.compile(
    rf"{_UNSPACED.pattern}[\u3099\u309a\uff9e\uff9f]?|[\u1100-\u115f][\u1160-\u11ff]+|{_WORD}"
)
_SPACED_WORD = re.compile(rf"(?<!\w)(?<!\A['’]){_WORD}(?:['’./:-]{_WORD})*")
# A match cannot start or end here, as within "don't", "O'Neil" and "3,200", or at a soft hyphen.
_INSIDE_WORD = re.compile(
    r"(?<=[nN])['’][tT]\b|(?<=\bO['’])|(?<=\d)(?<!\d{4}),\d{3}\b|(?<=\d,)(?<!\d{4},)\d{3}\b"
    r"|\u00ad\w|(?<=\w\u00ad)"
)
_NEGATION = re.compile(
    r"\b(?:not|no(?!\.\s*\d)|never|nor|neither|none|without|cannot|nothing|nobody"
    r"|(?:is|are|was|were|do|does|did|has|have|ca|wo)nt"
    r"|nicht|kein\w*|nie|niemals|ohne|ne|pas|jamais|sans|non|nunca|jamás|sin|mai|senza|não|sem"
    r"|niet|geen|nooit|inte|ikke|aldrig|değil|не|нет|ни|никогда|без|नहीं|لا|ليس|לא|안|못)(?!\w)"
    r"|['’]t\b|\bn['’]|[不没沒未非無无]|ない|なく|ません|ไม่|않|아니|없",
    re.IGNORECASE,
)
# A full stop ends no sentence after an initial or a title, as in "Dr. Okafor", or in "no. 5".
_FULL_STOP = r"(?<!\b[A-Z])(?<!\b[DMS][rst])(?<!\bMrs)(?<!\bProf)(?<!\b[Nn]o(?=\.\s*\d))[.!?]{1,9}"
_SENTENCE_END = rf"{_FULL_STOP}[\"'”’)*_]{{0,9}}\s+|[。！？।]+\s*"
_BREAK_IN_GAP = re.compile(rf"{_SENTENCE_END}|\n\s*(?:\n|[-*+§#] ?|\d+\. )")
_BREAK = re.compile(rf"{_SENTENCE_END}|\n\s*")


@dataclass(frozen=True)
class Phrase:
    """Text to forget.

    It matches whole words in their order, whatever the case and punctuation. Up to two other
    words may stand between two of them, unless one is a negation or a sentence ends there.
    """

    text: str

    def __post_init__(self) -> None:
        if len(self.text) > _MAX_CHARS:
            raise MemhubError(f"The text is over {_MAX_CHARS:,} characters long. Give a part.")
        if len("".join(self.words).encode()) < _MIN_BYTES:
            raise MemhubError("That would match nearly everything. Give three letters or more.")

    @cached_property
    def words(self) -> tuple[str, ...]:
        """Its words as they were typed, for narrowing a search."""
        return tuple(_TOKEN.findall(self.text))

    @cached_property
    def _pattern(self) -> "Pattern":
        return Pattern.of(self.text)

    def is_in(self, text: str) -> bool:
        """Return True if the text holds the phrase."""
        return any(self.spans(text))

    def spans(self, text: str) -> Iterator[Span]:
        """Yield the start and the end of each match in the text."""
        folded = fold(text)
        if all(word in folded for word in self._pattern.words):
            yield from self._pattern.spans(text)

    def excerpt(self, text: str) -> str:
        """Return the sentences of the text that hold the phrase, on one line."""
        shown: dict[Span, str] = {}
        for start, end in self.spans(text):
            if len(shown) == _MAX_SENTENCES_SHOWN:
                break
            if not any(a <= start and end <= b for a, b in shown):
                first, last = sentence_around(text, start, end)
                # Cut at spaces: half of a key would not be recognised, and so not be masked.
                left = _cut(text, first, start - _CONTEXT_CHARS, -1)
                right = _cut(text, last, end + _CONTEXT_CHARS, 1)
                line = " ".join(text[left:right].split())
                shown[left, right] = "…" * (left > first) + line + "…" * (right < last)
        return " … ".join(shown.values())


@dataclass(frozen=True)
class Pattern:
    """The words of a phrase, in the form in which they are compared."""

    words: Sequence[str]
    gaps: Sequence[bool]
    """For each word, whether other words may stand before it."""

    @classmethod
    def of(cls, text: str) -> "Pattern":
        tokens = list(_TOKEN.finditer(text))

        def is_joined(index: int) -> bool:
            if not 0 < index < len(tokens) or tokens[index - 1].end() != tokens[index].start():
                return False
            return all(_UNSPACED.match(fold(each[0])) for each in tokens[index - 1 : index + 1])

        # Where words are not spaced, a gap may fall anywhere that leaves two characters each side.
        gaps = [
            not is_joined(index) or (is_joined(index - 1) and is_joined(index + 1))
            for index in range(len(tokens))
        ]
        return cls([fold(each[0]) for each in tokens], gaps)

    def spans(self, text: str, key: Callable[[str], str] = str) -> Iterator[Span]:
        """Yield each match. `key` turns a folded word of the text into the form of `words`."""
        tokens = list(_TOKEN.finditer(text))
        keys = [key(fold(each[0])) for each in tokens]

        def following(last: int, word: str, may_skip: bool) -> Iterator[int]:
            for index in range(last + 1, min(len(keys), last + 2 + may_skip * _MAX_GAP_TOKENS)):
                if keys[index] == word and (
                    index == last + 1
                    or _is_small_gap(
                        text[tokens[last].end() : tokens[index].start()], tokens[index][0]
                    )
                ):
                    yield index

        # A match cannot start behind the last place from which all the words still follow in order.
        latest = len(keys)
        for word in reversed(self.words):
            latest = next((at for at in range(latest - 1, -1, -1) if keys[at] == word), -1)
        done = -1
        for first in (at for at in range(latest + 1) if keys[at] == self.words[0]):
            is_start = first > done and not _INSIDE_WORD.match(text, tokens[first].start())
            ends = {first} if is_start else set()
            for word, may_skip in zip(self.words[1:], self.gaps[1:], strict=True):
                if not ends:
                    break
                reached = {index for last in ends for index in following(last, word, may_skip)}
                ends = set(sorted(reached)[:_MAX_GAP_TOKENS])
            if ends := {last for last in ends if not _INSIDE_WORD.match(text, tokens[last].end())}:
                done = min(ends)
                yield tokens[first].start(), tokens[done].end()


def _is_small_gap(gap: str, next_word: str) -> bool:
    # A word has about two characters in Chinese, Japanese and Korean, and five in Thai.
    unspaced = _UNSPACED.findall(gap)
    words = sum(0.2 if each < "\u3000" else 0.5 for each in unspaced)
    words += len(_SPACED_WORD.findall(_UNSPACED.sub(" ", gap)))
    gap += "0" * next_word[0].isdigit()  # "No. 5" is neither a negation nor a sentence's end.
    return words <= _MAX_GAP_WORDS and not (has_negation(gap) or _BREAK_IN_GAP.search(gap))


def _cut(text: str, limit: int, near: int, step: int) -> int:
    """Return the first space from `near` towards `limit`, or `limit` if that is close."""
    for index in range(near, limit, step)[: 3 * _CONTEXT_CHARS]:
        if text[index].isspace():
            return index
    return near if (limit - near) * step > 3 * _CONTEXT_CHARS else limit


def fold(text: str) -> str:
    """Return the text in one case and one Unicode form."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()


def words_of(text: str) -> list[str]:
    """Return the folded words of a text."""
    return _TOKEN.findall(fold(text))


def has_negation(text: str) -> bool:
    return bool(_NEGATION.search(text))


def sentence_spans(text: str) -> Iterator[Span]:
    """Yield each sentence or line, with the space that follows it."""
    start = 0
    for found in _BREAK.finditer(text):
        yield start, found.end()
        start = found.end()
    if start < len(text):
        yield start, len(text)


def sentences(text: str) -> list[str]:
    """Return the sentences and lines of a text. Joined, they are the text again."""
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_around(text: str, start: int, end: int) -> Span:
    """Return the sentences that a part of the text touches, without the space after them."""
    offset, line_end = text.rfind("\n", 0, start) + 1, text.find("\n", end)
    lines = text[offset : None if line_end < 0 else line_end]
    touched = [(a, b) for a, b in sentence_spans(lines) if a < end - offset and b > start - offset]
    return offset + touched[0][0], offset + len(lines[: touched[-1][1]].rstrip())
