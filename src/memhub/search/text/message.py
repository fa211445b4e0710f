"""Reading a message once for every plugin: the person's own words, and what they may refer to."""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from memhub.api.values import Turn
from memhub.search.text.english import PLEASANTRIES, STOP_WORDS
from memhub.search.text.folding import split_words
from memhub.search.text.small_talk import is_small_talk
from memhub.search.text.speech import asks_about_self, is_question
from memhub.search.text.tokenizer import words
from memhub.search.text.wrappers import unwrap

# Of a pasted text, the request is at the start or at the end.
_EDGE_CHARS = 4000
_CONTEXT_CHARS = 240
_LONGEST_FOLLOW_UP = 12
_LONGEST_PLAIN_MESSAGE = 24
_LONGEST_REQUEST_CHARS = 300
_MOST_QUESTIONS = 3
_IN_TOKENS = string.ascii_letters + string.digits + string.punctuation

_SENTENCE_END = re.compile(r"(?<=[.!?:])\s+|(?<=[。！？])|\n+")
_NEXT_QUESTION = re.compile(
    r"(?<=\?)\s+|[,.;] (?:and )?(?:also|then),? |,? (?:and|und|plus) (?:also )?"
    r"(?=(?:wh(?:at|en|ere|o|ich)|how|is|does|my|our|the|remind|w(?:as|ann|o|er|ie))\b)",
    re.IGNORECASE,
)
_FIRST_CLAUSE = re.compile(r"(.{1,40}?)(?:[,.!;]+\s+|[，。！]|\s[-–—]\s)(.+)", re.DOTALL)
_NAME = re.compile(
    r"(?<=[\w,] )[^\W\d_a-z]\w+"
    r"|\b(?!(?:It|That|What|Who|Where|There|Here|He|She|How|Let|When|Why)\b)"
    r"[A-Z]\w+(?=['’]s)"
)
# The commonest languages' words for these three jobs. Elsewhere, the other features decide.
_CONTINUES = re.compile(
    r"(?:and|but|or|also|so|then|what about|how about|what if|why|yes|yeah"
    r"|e|ma|y|pero|et|mais|und|aber|mas|en|maar|och|men|а|и|но)\b|那|还有|では|じゃあ"
)
_REFERS_BACK = re.compile(
    r"\b(?:it|its|that|this|those|these|they|them|their|there|he|she|him|his|her|ones?|instead"
    r"|else|same|more|again|too|eso|esto|ello|questo|quello|invece|cela|ca|dazu|davon|damit|isso"
    r"|это|этом)\b|它|这个|那个|それ"
)
_MOVES_ON = re.compile(
    r"(?:now|anyway|unrelated|btw|by the way|separately|next|moving on|on another note"
    r"|(?:different|another|new|other) (?:topic|subject|question|thing)|ora|adesso|comunque|ahora"
    r"|otra cosa|maintenant|autre chose|jetzt|ubrigens|agora|теперь|кстати)\b|另外|对了|ところで"
)


@dataclass(frozen=True)
class Message:
    """What the person wrote, without Hermes's notes around it or a greeting before it."""

    text: str
    context: str = ""
    """The quoted reply, or else the exchange before. Empty if the message cannot be a follow-up."""
    acknowledges: bool = False
    """It opened with thanks or the like, which tends to close a subject."""

    @cached_property
    def _folded(self) -> str:
        return " ".join(split_words(self.text[:_LONGEST_REQUEST_CHARS]))

    @cached_property
    def has_subject(self) -> bool:
        is_personal = asks_about_self(self.text) and words(self.text) and not self.refers_back
        return bool(is_personal or names_in(self.text) & STOP_WORDS) or not is_small_talk(self.text)

    @property
    def continues(self) -> bool:
        return bool(_CONTINUES.match(self._folded))

    @property
    def refers_back(self) -> bool:
        return bool(_REFERS_BACK.search(self._folded))

    @property
    def moves_on(self) -> bool:
        return bool(_MOVES_ON.match(self._folded))

    @cached_property
    def requests(self) -> list[str]:
        """The parts that may each ask for something.

        These are the questions of a short message, or the last and first sentence of a long one.
        """
        if len(set(words(self.text))) <= _LONGEST_PLAIN_MESSAGE * (1 if "\n" in self.text else 2):
            parts = [part for part in _NEXT_QUESTION.split(self.text) if not is_small_talk(part)]
            return parts if 1 < len(parts) <= _MOST_QUESTIONS else []
        sentences = [each for each in _SENTENCE_END.split(self.text) if words(each)]
        edges = dict.fromkeys([sentences[-1], sentences[0]])
        return [text for text in edges if len(text) <= _LONGEST_REQUEST_CHARS]


def read_message(query: str, earlier: Sequence[Turn] = ()) -> Message:
    """Read a prefetch's `query` and `earlier`. The plugins of one turn share the result."""
    return _read(_edges(query), tuple((_edges(t.user), t.assistant[:_EDGE_CHARS]) for t in earlier))


def own_words(query: str) -> str:
    """Return what the person wrote, without the notes and quotations that Hermes adds."""
    return unwrap(_edges(query))[0]


def names_in(text: str) -> set[str]:
    """Return the words that a capital marks as names, folded."""
    if not any(word.islower() for word in text.split()):
        return set()  # A heading, or shouting.
    return {word for name in _NAME.findall(text) if name[0].isupper() for word in split_words(name)}


@lru_cache(maxsize=16)
def _read(query: str, earlier: tuple[tuple[str, str], ...]) -> Message:
    text, quoted = unwrap(query)
    acknowledges = False
    clauses = _FIRST_CLAUSE.fullmatch(text)
    if clauses and _is_pleasantry(clauses[1]) and (is_question(text) or not is_small_talk(text)):
        text, acknowledges = clauses[2], not _CONTINUES.match(clauses[1].lower())
    alone = Message(text, acknowledges=acknowledges)
    # "Why?" has no subject of its own and is a follow-up. "Thanks" and "How are you?" are none.
    is_closing = not alone.has_subject and (not is_question(text) or "you" in split_words(text))
    is_new = alone.moves_on and not alone.refers_back
    if is_closing or is_new or len(words(text)) > _LONGEST_FOLLOW_UP:
        return alone
    return replace(alone, context=_opening(quoted) if quoted else _subject(earlier))


def _is_pleasantry(text: str) -> bool:
    said = split_words(text)
    return is_small_talk(text) and (said == ["got", "it"] or not PLEASANTRIES.isdisjoint(said))


def _subject(earlier: Sequence[tuple[str, str]]) -> str:
    """Return the start of each recent exchange, back to the one that began the present subject."""
    parts: list[str] = []
    for asked, answered in reversed(earlier):
        message = _read(asked, ())
        if message.has_subject or is_question(message.text):
            parts[:0] = [_opening(message.text), *([] if parts else [_opening(answered)])]
        if message.has_subject and not (message.continues or message.refers_back):
            break
    return " ".join(parts)


def _opening(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _CONTEXT_CHARS else text[:_CONTEXT_CHARS].rsplit(" ", 1)[0]


def _edges(text: str) -> str:
    """Return the start and the end of a long text.

    The cuts fall between tokens, because half of a key would not be masked.
    """
    if len(text) <= 2 * _EDGE_CHARS:
        return text
    return f"{text[:_EDGE_CHARS].rstrip(_IN_TOKENS)}\n{text[-_EDGE_CHARS:].lstrip(_IN_TOKENS)}"
