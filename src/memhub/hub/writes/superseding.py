"""What is left of a write that was set aside, once later ones have gone ahead of it."""

import re
from dataclasses import replace
from enum import IntFlag

from memhub._values import Turn, Write


class Undone(IntFlag):
    """The journal stores these values."""

    ADDITION = 1
    REMOVAL = 2


def undone_by(later: Write, earlier: Write) -> Undone:
    undone = Undone(0)
    if later.target == earlier.target:
        if later.old_text and later.old_text in earlier.content:
            undone |= Undone.ADDITION
        # Only a fragment of a removed entry is known, and "tea" is not back because "team" came.
        fragment = rf"(?<!\w){re.escape(earlier.old_text)}(?!\w)"
        if earlier.old_text and re.search(fragment, later.content, re.ASCII):
            undone |= Undone.REMOVAL
    return undone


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
