"""Deciding whether a message asks for open tasks, and for which. English only.

It does if it has a word such as "overdue", and every other word is part of the question's wording,
names days or names a subject. So "is the shop still open?" does not: "shop" is none of those.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import memhub
from memhub import search

_LONGEST_SENTENCE = 200
_LONGEST_SUBJECT = 5

_NOUN = (
    r"(?:tasks?|to-?dos?|to do(?= lists?| items?)|to dos|deadlines?|checkbox(?:es)?|chores|errands"
    r"|(?:action|open) (?:items?|points?)|loose ends|open loops)"
)
_LATE = r"overdue|past due|behind on|(?:am i|are we) (?:late|behind)|missed(?= (?:any )?deadline)"
_STATE = r"open|left|pending|remaining|remains|outstanding"
_UNDONE = r"unfinished|undone|incomplete|unchecked|unticked"
_FOCUS = r"(?:focus+|work|concentrat)(?:e|ing)? on|prioriti[sz](?:e|ing)|tackl(?:e|ing)|start with"
_PLANS = r"(?:top )?priorit(?:y|ies)|agenda|focus"
_ANY_CUE = re.compile(
    rf"\b(?:{_NOUN}|{_LATE}|{_STATE}|{_UNDONE}|{_FOCUS}|{_PLANS}|due|do|doing|done|plate|list|plan"
    r"|coming up|finish|attention|urgent|on for)\b"
)
_CLEAR_CUE = re.compile(
    rf"\b(?:{_LATE}|my plate|on my list|on the {_NOUN} list"
    rf"|(?:what|whats|anything|everything)\b.* (?:due|{_UNDONE})"
    rf"|(?:my|our|any|which|show|list|many|have|upcoming|urgent|{_STATE}|{_UNDONE})\b.* {_NOUN}"
    rf"|{_NOUN} .*\b(?:due|have|{_STATE}|{_UNDONE})"
    r"|(?:what|whats|anything)\b.* (?:(?:have|need|got|left|still|supposed) to (?:do|get done)"
    r"|needs (?:doing|to be done|to get done)|(?:not|havent) (?:i |we |yet )?done))\b"
    rf"|^(?:the )?(?:{_NOUN}|due|to do)(?: lists?)?(?:$| (?:for|about|on|tagged)\b)"
)
_DATED_CUE = re.compile(rf"\b(?:{_NOUN}|what (?:should|must) (?:i|we) do)\b")
# These words may also be about a shop ("open") or food ("left").
_VAGUE_CUE = re.compile(rf"\b(?:what|whats|anything|everything)\b.* (?:{_STATE})\b(?<!left(?= in))")
_OPENING_HOURS = re.compile(r"\b(?:whats|is|anything) open\b|open late")
_FRAME = re.compile(
    rf"{_NOUN}|{_STATE}|{_UNDONE}|overdue|past|due|late|behind|missed|action|loose|ends|loops"
    r"|what|whats|whatre|which|how|many|any|anything|everything|all|else|the|my|our|me|us|i|ive|we"
    r"|is|are|am|was|were|be|do|does|did|doing|dos|done|have|has|havent|got|get|needs?|should|must"
    r"|supposed|there|thats|still|yet|not|now|right|currently|soon|next|upcoming|coming|up|most"
    r"|urgent|important|top|high|highest|priority|show|list|lists|give|tell|remind|check|see|please"
    r"|of|to|and|or|so|ok|okay|hi|hey|hermes|again|items?|points?|things?|stuff|plate|notes?"
    r"|vault|obsidian|logseq|end|by|project|related"
)
_PREPOSITION = re.compile(r"about|for|on|in|regarding|concerning|with|under|tagged|from|around")
_BEFORE_SUBJECT = re.compile(rf"my|our|any|which|what|the|many|overdue|{_STATE}|{_UNDONE}")
_POLITE = re.compile(r"\b(?:can|could|would|will) (?:you|i)\b|\bthat (?=are|is|i|we)")
_REPHRASED = (
    (
        re.compile(
            r"\bwhat (?:(?:should|shall|must|do) (?:i|we) |(?:i|we) should |to )"
            rf"(?:need to |have to |be )?(?:{_FOCUS})(?: first\b)?"
        ),
        "what do i have to do",
    ),
    (
        re.compile(rf"\bmy (?:{_PLANS})(?=\W*$| (?:for )?(?:today|tomorrow|this|next)\b)"),
        "my tasks",
    ),
    (re.compile(r"\bcoming up(?=\W*$| (?:today|tomorrow|this|next|in the next)\b)"), "due"),
    (re.compile(r"\b(?<=to )(?:finish|complete)\b|(?<=should i )get done\b"), "do"),
    (re.compile(r"\b(?:did i not|didn['’]?t i) (?:finish|do|get done)\b"), "was unfinished"),
    (re.compile(r"\bneeds my attention\b"), "needs doing"),
    (re.compile(r"\bwhat(?:['’]?s| is) (?:the )?(?:most )?urgent\b"), "what needs doing"),
    (re.compile(r"\bon for(?= (?:today|tomorrow|this|next)\b)"), "due"),
    (re.compile(r"\b(?:help me )?plan my day(?: today)?(?=\W*$)"), "my tasks today"),
    (re.compile(r"\b(?:related|relating) to\b|\b(?:mention(?:s|ing)?|involving)\b"), "about"),
    (re.compile(r"\b(by|before) (?:the )?end of (?:the |this )?(week|month|year)"), r"by this \2"),
    (re.compile(r"\b(?:the )?rest of (?:the|this) (week|month|year)"), r"this \1"),
    (re.compile(r"\bwithin (?=a |\d|two|three)(?:a )?"), "in the next "),
)
_SENTENCE_END = re.compile(r"[.?!;:,]\s+(?!\d)|\n+|\s[-–—]\s")
_WORD = re.compile(r"\w+(?:-\w+)*")


@dataclass(frozen=True)
class TaskQuery:
    """Which tasks a message asks for."""

    ranges: tuple[search.DateRange, ...] = ()
    subject: str = ""
    overdue: bool = False
    due: bool = False
    """True if it asks about deadlines, so that tasks without a date are left out."""
    vague: bool = False
    """True if it may be about something else, so that finding no task is not reported."""


def task_query(message: str, earlier: Sequence[memhub.Turn], today: date) -> TaskQuery | None:
    """Return which tasks the message asks for, or None if it asks for none."""
    text = search.own_words(message).lower()
    if _ANY_CUE.search(text):
        sentences = [each for each in _SENTENCE_END.split(text) if each.strip()]
        # In a pasted text, the request is the first or the last sentence.
        for sentence in sentences if len(sentences) <= 3 else (sentences[0], sentences[-1]):
            if query := _read(sentence, today):
                others = (each for each in sentences if each != sentence)
                if not query.vague or all(map(_is_filler, others)):
                    return query
    if earlier and len(text) < 40 and text.startswith(("and ", "what about ", "how about ")):
        ranges, rest = search.find_dates(f"due {text}", today)
        if ranges and _is_filler(rest):
            before = task_query(earlier[-1].user, earlier[:-1], today)
            return before and replace(before, ranges=ranges, overdue=False)
    return None


def _is_filler(text: str) -> bool:
    return _subject(_words(text)) == "" or search.is_small_talk(text)


def _words(text: str) -> list[str]:
    return _WORD.findall(_POLITE.sub("", re.sub("['’]", "", text)))


def _read(sentence: str, today: date) -> TaskQuery | None:
    if len(sentence) > _LONGEST_SENTENCE or not _ANY_CUE.search(sentence):
        return None
    may_mean_events = "coming up" in sentence or " on for " in sentence
    for pattern, plain in _REPHRASED:
        sentence = pattern.sub(plain, sentence)
    # The first verb decides which Friday is meant, and tasks lie ahead unless it says otherwise.
    verb = "was" if re.search(r"\b(?:was|were|did|from|since)\b", sentence) else "due"
    ranges, rest = search.find_dates(f"{verb} {sentence}", today)
    words = _words(rest)[1:]
    if (subject := _subject(words)) is None:
        return None
    said = " ".join(words)
    is_clear = bool(_CLEAR_CUE.search(said) or (ranges and _DATED_CUE.search(said)))
    asks_for_hours = _OPENING_HOURS.search(said) and (ranges or said.endswith(("now", "late")))
    if not is_clear and (asks_for_hours or not _VAGUE_CUE.search(said)):
        return None
    overdue = bool(re.search(rf"\b(?:{_LATE})\b", said))
    due = bool(re.search(r"\b(?:(?<!past )due|(?<!missed )(?<!missed any )deadlines?)\b", said))
    return TaskQuery(ranges, subject, overdue, due, vague=may_mean_events or not is_clear)


def _subject(words: Sequence[str]) -> str | None:
    """Return the subject, as in "my kitchen tasks", or None if other words are left over."""
    subject: list[str] = []
    start = next((n for n, word in enumerate(words) if _PREPOSITION.fullmatch(word)), len(words))
    for place, word in enumerate(words):
        if _FRAME.fullmatch(word) or _PREPOSITION.fullmatch(word):
            continue
        before, after = words[:place], " ".join(words[place + 1 : start])
        if place < start and not (
            search.words(word)
            and any(map(_BEFORE_SUBJECT.fullmatch, before[-2:]))
            and re.match(rf"(?:\w+ )?{_NOUN}\b", after)
        ):
            return None
        subject.append(word)
    # "What's left for it?" has a subject, but not one that is known here.
    is_unknown = subject and not search.terms(" ".join(subject))
    return None if is_unknown or len(subject) > _LONGEST_SUBJECT else " ".join(subject)
