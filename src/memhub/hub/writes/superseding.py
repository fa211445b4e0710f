"""What is left of a write that was set aside, once later ones have gone ahead of it."""

import re
from dataclasses import replace
from enum import IntFlag

from memhub.api.values import Turn, Write


class Undone(IntFlag):
    """The journal stores these values."""

    ADDITION = 1
    REMOVAL = 2


NOTHING = Undone(0)


def undone_by(later: Write, earlier: Write | Turn) -> Undone:
    """Only a fragment of a removed entry is known, so "tea" undoes nothing about a teapot."""
    undone = NOTHING
    if isinstance(earlier, Write) and later.target == earlier.target:
        if _has_words(earlier.content, later.old_text):
            undone |= Undone.ADDITION
        # In an unspaced script, a removal that is sent in doubt could hit the new entry.
        if _has_words(later.content, earlier.old_text, re.ASCII):
            undone |= Undone.REMOVAL
    return undone


def _has_words(text: str, words: str, flags: int = 0) -> bool:
    if not words or words not in text:
        return False
    return bool(re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text, flags))


def remainder(change: Write | Turn, undone: Undone) -> Write | Turn | None:
    """What still has to be sent; None if nothing."""
    if isinstance(change, Turn):
        return change
    removes = bool(change.old_text) and Undone.REMOVAL not in undone
    if change.action == "remove":
        return None if Undone.REMOVAL in undone else change
    if Undone.ADDITION not in undone:
        return change
    return replace(change, action="remove", content="") if removes else None
