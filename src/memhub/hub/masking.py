"""Masking the secrets in the plugins' items, unless the settings turn masking off."""

import string
from dataclasses import replace
from typing import Any

from memhub.api.hub_settings import HubSettings
from memhub.api.masking import Mask, mask_pieces, mask_secrets
from memhub.api.values import Item

_SHOWN = ("short", "label", "section", "standing", "hint", "basis")
# Masking shortens a text, so this much beyond the budget is read.
_MARGIN_CHARS = 32_000
_KEY_CHARACTERS = string.ascii_letters + string.digits + "_-+/=.:"


def mask_for(settings: HubSettings) -> Mask:
    return mask_secrets if settings.mask_secrets else str


def mask_item(item: Item, mask: Mask, budget: int) -> Item:
    """Return the item with its secrets masked, and without text far beyond the budget.

    Its `source` stays as it is, because mutes go by it.
    """
    whole = _head(item.text, budget)
    text = mask(whole)
    shown: dict[str, Any] = {}
    for name in _SHOWN:
        value = _head(getattr(item, name), budget)
        # A short form, or a file name that was made from the text, may hold a piece of its key.
        shown[name] = mask_pieces(value, whole) if value and text != whole else mask(value)
    return replace(item, text=text, **shown)


def _head(text: str, budget: int) -> str:
    """Return the start of a long text, without the word at the cut, which may be part of a key."""
    if len(text) <= budget + _MARGIN_CHARS:
        return text
    return text[: budget + 1] + text[budget + 1 : budget + _MARGIN_CHARS].rstrip(_KEY_CHARACTERS)
