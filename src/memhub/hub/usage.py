"""Guessing whether what was recalled for a turn was of any use, for `memhub cost`."""

import re
from collections.abc import Sequence

from memhub.api.values import Item, Turn
from memhub.hub.recall.pins import is_pinned

# Thai, Japanese, Chinese and Korean are compared by pairs of characters, the rest by long words.
_PAIRED = "\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af"
# It is compiled on first use, since ranges this wide take milliseconds.
_TERM = rf"(?=([{_PAIRED}]{{2}}))|([^\W{_PAIRED}]{{5,}}|\d{{2,}})"
_ENOUGH_TERMS = 3
_SURE_SCORE = 0.8


def looks_useful(items: Sequence[Item], turn: Turn) -> bool:
    """Return True if the items are pinned, scored very well, or share terms with the answer.

    Terms that were in the message do not count. It takes `_ENOUGH_TERMS`, or fewer for a short
    text. With no terms to judge by, the result is True, since False leads to advice to mute.
    """
    if any(is_pinned(item) or (item.score or 0) >= _SURE_SCORE for item in items):
        return True
    passages = " ".join(item.text for item in items)
    offered, said = (_terms(text) - _terms(turn.user) for text in (passages, turn.assistant))
    if not (shortest := min(len(offered), len(said))):
        return True
    # Long texts share a word or two by accident. For a short one, a single word is enough.
    return len(offered & said) >= min(_ENOUGH_TERMS, max(1, shortest // 10))


def _terms(text: str) -> set[str]:
    return {pair or word for pair, word in re.findall(_TERM, text.casefold())}
