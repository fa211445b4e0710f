"""Patterns for kinds of sentence. Most are English, and a few cover other languages too."""

import re
from functools import lru_cache

from memhub.search.text.folding import split_words
from memhub.search.text.names import POSSESSIVE

_LONGEST_CHARS = 200
_ASKING = r"(?:what|when|where|who|which|why|how|is|are|do|does|did|has|have|was|were|am)\b"
_QUESTION = re.compile(rf"{_ASKING}|(?:can|should) (?:i|we)\b", re.IGNORECASE)
_POLITE_REQUEST = re.compile(r"(?:can|could|would|will) you\b", re.IGNORECASE)
# "How do I" and "should I" ask for advice, where "my" and "did I" ask about the person.
_ABOUT_SELF = re.compile(
    rf"(?=(?:\w+ ){{0,2}}{_ASKING})(?!.*\b(?:how (?:do|can|should|to)|can i|should i)\b)"
    r".*\b(?:i|my|me|we|our)\b",
    re.IGNORECASE,
)
_OWN_NOTES = re.compile(
    r"(?:(?:show|find|open|search|check|get)(?: me)? )?(?:my|our) (?:\S+ ){0,3}notes\b",
    re.IGNORECASE,
)
# "Can you" and "do you remember" only open a request.
_ABOUT_ASSISTANT = re.compile(
    r"(?<!can )(?<!could )(?<!would )\byour?\b(?! (?:remember|recall|know|have)\b)", re.IGNORECASE
)
_STATEMENT = re.compile(
    r"(?:i|my|we|our|the|that|this|it|he|she|they|there)\b[^?]*$", re.IGNORECASE
)
_NEED = re.compile(
    r"\b(?:want|need|help|please|how|like to|can['’]t|cannot|won['’]t|not|fail\w*|broken|error"
    r"|(?:does|is)n['’]t|keeps)\b",
    re.IGNORECASE,
)
_WHEN = re.compile(r"\b(?:when|how long|what (?:time|day|date))\b", re.IGNORECASE)
_WHAT_HAPPENED = re.compile(r"\b(?:happened|what(?:['’]s| is| was) on)\b", re.IGNORECASE)
_FIRST_PERSON = {"i", "we", "us", "ich", "wir", "uns", "io", "noi", "je", "nous", "tengo", "ik"}
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])"
_VALUE = re.compile(
    r"(?P<price>[$£€]|\beuro)|(?P<weekday>\b(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|\b(?:mon|diens|donners|frei|sams|sonn)tag|\bmittwoch)"
    rf"|(?P<date>\b{_MONTH}\w{{0,6}} \d|\d\.? {_MONTH})"
    r"|(?P<time>\d[:.]\d\d|\d ?(?:[ap]m|uhr))"
    r"|(?P<code>\b\d{4}\b)",
    re.IGNORECASE,
)
_CHANGE = re.compile(
    r"\b(?:now|new|moved?|switch\w+|chang\w+|swapped|replaced|quit|stopped|instead|reset"
    r"|no (?:longer|more)|(?:up|down) to"
    r"|jetzt|neue?[mnrs]?|statt|ab|nicht mehr|nuov[aeio]|nuev[ao]|nouve\w+)\b",
    re.IGNORECASE,
)
# Not "how old", "what do I use to" or "before I leave".
_PAST = re.compile(
    r"\b(?:earliest|originally|initially|previous(?:ly)?|former(?:ly)?|(?:my|our) (?:old|original)"
    r"|(?<!is )(?<!are )(?<!be )used to|did \w+ use to)\b"
    r"|\b(?:was|were|did|had)\b.*\b(?:first|original|initial|before|the old)\b",
    re.IGNORECASE,
)


def asks_about_past(text: str) -> bool:
    """Return True if a message asks how something used to be."""
    return bool(_PAST.search(text[:_LONGEST_CHARS]))


def personal_signs(text: str) -> int:
    """Rate how personal a short message is: 2 for a word like "my", 1 for "I", otherwise 0."""
    said = split_words(text) if len(text) <= _LONGEST_CHARS else []
    return 2 if any(map(POSSESSIVE.fullmatch, said)) else int(not _FIRST_PERSON.isdisjoint(said))


@lru_cache(maxsize=256)
def kinds_of_value(text: str) -> frozenset[str]:
    """Return which of a price, a weekday, a date, a time and a code a passage has."""
    return frozenset(match.lastgroup or "" for match in _VALUE.finditer(text))


def states_change(text: str) -> bool:
    """Return True if a passage has a word such as "now" or "switched"."""
    return bool(_CHANGE.search(text))


def is_question(text: str) -> bool:
    asks = text.rstrip().endswith(("?", "？")) or _QUESTION.match(text)
    return bool(asks) and len(text) <= _LONGEST_CHARS and not _POLITE_REQUEST.match(text)


def is_statement(text: str) -> bool:
    """Return True if a short message states something, and names no need or trouble."""
    return len(text) <= _LONGEST_CHARS and bool(_STATEMENT.match(text)) and not _NEED.search(text)


def asks_about_self(text: str) -> bool:
    return len(text) <= _LONGEST_CHARS and bool(_ABOUT_SELF.match(text) or _OWN_NOTES.match(text))


def asks_what_happened(text: str) -> bool:
    return asks_about_self(text) or bool(_WHAT_HAPPENED.search(text[:_LONGEST_CHARS]))


def asks_when(text: str) -> bool:
    return bool(_WHEN.search(text[:_LONGEST_CHARS]))


def is_about_assistant(text: str) -> bool:
    """Return True if the message is short and has the word "you".

    In a long message, "you" is usually just part of an instruction.
    """
    return len(text) <= _LONGEST_CHARS and bool(_ABOUT_ASSISTANT.search(text))
