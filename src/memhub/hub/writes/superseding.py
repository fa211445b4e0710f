"""Working out what remains of a set-aside write, after later writes have been delivered."""

import re
from dataclasses import replace
from enum import IntFlag

from memhub.api.values import Turn, Write


class Undone(IntFlag):
    """The halves of a write that a later write has undone. The journal stores these values."""

    ADDITION = 1
    REMOVAL = 2


NOTHING = Undone(0)


def undone_by(later: Write, earlier: Write | Turn) -> Undone:
    """Return the halves of `earlier` that `later` undoes.

    Only a fragment of a removed entry is known, so it has to match as whole words.
    """
    undone = NOTHING
    if isinstance(earlier, Write) and later.target == earlier.target:
        if _has_words(earlier.content, later.old_text):
            undone |= Undone.ADDITION
        # In a script without spaces any match counts, or a late removal could hit the new entry.
        if _has_words(later.content, earlier.old_text, re.ASCII):
            undone |= Undone.REMOVAL
    return undone


def _has_words(text: str, words: str, flags: int = 0) -> bool:
    if not words or words not in text:
        return False
    return bool(re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text, flags))


def remainder(change: Write | Turn, undone: Undone) -> Write | Turn | None:
    """Return the part of a change that still has to be sent, or None if there is none."""
    if isinstance(change, Turn):
        return change
    removes = bool(change.old_text) and Undone.REMOVAL not in undone
    if change.action == "remove":
        return None if Undone.REMOVAL in undone else change
    if Undone.ADDITION not in undone:
        return change
    return replace(change, action="remove", content="") if removes else None
