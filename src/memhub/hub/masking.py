"""Masking secrets in the plugins' items and results, unless the settings say not to."""

import json
import string
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from memhub.api.hub_settings import HubSettings
from memhub.api.masking import MASK, mask_pieces, mask_secrets
from memhub.api.values import Item

Mask = Callable[[str], str]

_SHOWN = ("short", "label", "section", "standing", "hint", "basis")
# Masking shortens a text, so this much beyond the budget is read.
_MARGIN_CHARS = 32_000
_KEY_CHARACTERS = string.ascii_letters + string.digits + "_-+/=.:"


def mask_for(settings: HubSettings) -> Mask:
    return mask_secrets if settings.mask_secrets else str


def mask_item(item: Item, mask: Mask, budget: int) -> Item:
    """Mask all that is shown of an item, and drop what lies far beyond the budget.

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
    """The word at the cut is left out, as it may be a piece of a key."""
    if len(text) <= budget + _MARGIN_CHARS:
        return text
    return text[: budget + 1] + text[budget + 1 : budget + _MARGIN_CHARS].rstrip(_KEY_CHARACTERS)


def mask_json(text: str, mask: Mask) -> str:
    """Mask a tool's result. If it is JSON, it stays JSON."""
    try:
        value = json.loads(text)
        masked = mask_values(value, mask)
        return text if masked == value else json.dumps(masked, ensure_ascii=False)
    except (ValueError, RecursionError):
        return mask(text)


def mask_values(value: Any, mask: Mask, name: str = "") -> Any:
    """Mask every string in JSON data. `name` is the key under which the value stands."""
    if isinstance(value, dict):
        return {mask(str(key)): mask_values(each, mask, str(key)) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [mask_values(each, mask, name) for each in value]
    if not isinstance(value, str):
        return value
    is_key = name.lower().endswith(("key", "token", "secret"))
    if is_key and mask(f"{name}: {value}") == f"{name}: {MASK}":
        return MASK
    return mask(value)
