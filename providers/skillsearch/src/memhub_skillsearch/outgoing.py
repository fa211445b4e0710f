"""Choosing the few search words that may be sent to the public catalogs."""

import re
from collections import Counter

from memhub import search
from memhub_skillsearch.models import excerpt

MOST_REWRITTEN_WORDS = 6
# ClawHub finds only skills that have every word.
KEY_WORDS = 3

_PRIVATE = re.compile(
    r"""[@=] | \w\.\w+\.\w                        # An address, an assignment or a host
    | \\ | ^\W*/ | /.*[/.]\w                     # A path
    | (?:\d\D*){5}                               # A long number
    | ^(?=.{8}).*[a-z]\d+[a-z] | ^\W*sk[-_]      # A key or a password
    | .{25} | [^\x00-\u0dff]{13}                 # Anything as long as a key or a clause
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A password may look like any other word, so it is known by what comes before it.
_PASSWORD = re.compile(
    r"(?i)\b(?:pass(?:word|phrase|code)|secret|token)(?: (?:for|of|on) (?:\S+ ){0,2}\S+)?"
    r"(?: is| was| to|\s*[:=])\s*\W?(\w+)"
)
# Chinese is cut at these, which is where its other words begin.
_PARTICLES = re.compile(r"\b请|帮我|一下|[今明昨]天|怎么样|为什么|[的吗呢吧]")


def words_to_send(message: str, rewritten: str) -> str:
    """Return the rewriter's words, or else the message's key words, without private ones."""
    passwords = {word.casefold() for word in _PASSWORD.findall(message)}
    message, rewritten = (_without(text, passwords) for text in (message, rewritten))
    if not rewritten:
        return _key_words(message)
    public = [w for w in rewritten.split() if search.words(w) and not _PRIVATE.search(w)]
    # A model may hand the message back, secrets and all.
    terms = search.terms(rewritten)
    is_echo = len(terms) > KEY_WORDS and terms == search.terms(message)
    if is_echo or not 0 < len(public) <= MOST_REWRITTEN_WORDS:
        return _key_words(rewritten)
    return " ".join(word.strip(",;:?!\"'") for word in public)


def _without(text: str, passwords: set[str]) -> str:
    """Return the text without masked secrets, and without the words that hold these passwords."""
    chunks = text.replace("[secret masked]", " ").split()
    return " ".join(c for c in chunks if passwords.isdisjoint(re.findall(r"\w+", c.casefold())))


def _key_words(message: str) -> str:
    """Return the words that a message repeats most, then its longest, in its own order."""
    chunks = re.findall(r"[!-~\xc0-\u0dff]+|[^\s\x00-\u0dff]+", search.fold(excerpt(message)))
    public = (chunk for chunk in chunks if chunk[0] > "\u0dff" or not _PRIVATE.search(chunk))
    counts: Counter[str] = Counter()
    for word in search.words(_PARTICLES.sub(" ", " ".join(public))):
        # A run of an unspaced script is a whole clause, so pairs of characters stand for words.
        for piece in bigrams[::2] if (bigrams := search.terms(word))[1:] else [word]:
            if len(piece) > 1 and not piece.isdigit() and not search.is_common(piece):
                counts[piece] += 1
    best = sorted(counts, key=lambda word: (-counts[word], -len(word)))[:KEY_WORDS]
    return " ".join(word for word in counts if word in best)
