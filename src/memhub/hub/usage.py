"""Guessing whether an answer made use of a passage that was recalled for it."""

import re

# Long words and numbers, and pairs of characters in Thai, Japanese, Chinese and Korean.
_TERM = re.compile(r"(?=([\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]{2}))|(\w{5,}|\d{2,})")
_ENOUGH_TERMS = 3


def seems_used(passage: str, message: str, answer: str) -> bool:
    """Return True if the answer has words of the passage that were not in the message.

    It also returns True when either text has no words to judge by.
    """
    offered, said = (_terms(text) - _terms(message) for text in (passage, answer))
    if not (shortest := min(len(offered), len(said))):
        return True
    # Long texts share a word or two by accident. For a short one, a single word is enough.
    return len(offered & said) >= min(_ENOUGH_TERMS, max(1, shortest // 10))


def _terms(text: str) -> set[str]:
    return {pair or word for pair, word in _TERM.findall(text.casefold())}
