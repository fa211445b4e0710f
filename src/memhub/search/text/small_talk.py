"""Recognising a message that has no subject."""

import re

from memhub.search.text.english import FILLERS, PLEASANTRIES, SET_PHRASES, STOP_WORDS
from memhub.search.text.folding import split_words


def is_small_talk(text: str) -> bool:
    """Return True for a greeting, thanks, an acknowledgement or a text with no key word."""
    if len(text) > 200:
        return not text.strip()
    said = set(re.sub(rf"\b(?:{SET_PHRASES})\b", "ok", " ".join(split_words(text))).split())
    rest = said - STOP_WORDS - PLEASANTRIES
    # One filler is no subject ("got it"), but "my course" and "work problem" are, unless polite.
    has_subject = len(rest) > (0 if said & {"my", "our"} else 1)
    return rest <= FILLERS and not (has_subject and said.isdisjoint(PLEASANTRIES))
