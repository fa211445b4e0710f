"""Masking the secrets in the plugins' items, and in error messages and logs."""

import os
import re
import string
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, SecretStr

from memhub.api.hub_settings import HubSettings
from memhub.api.masking import Mask, mask_pieces, mask_secrets, remember_keys
from memhub.api.values import Item

_SHOWN = ("short", "label", "section", "standing", "hint", "basis")
# Masking shortens a text, so this much beyond the budget is read.
_MARGIN_CHARS = 32_000
_KEY_CHARACTERS = string.ascii_letters + string.digits + "_-+/=.:"
_SHORTEST_VARIABLE = 8

_setting_secrets: set[str] = set()


def mask_for(settings: HubSettings) -> Mask:
    """Return the function that masks text under these settings."""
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


def remember_secrets(settings: object) -> None:
    """Note every `SecretStr` in these settings, however deep, so that it is masked from now on."""
    if isinstance(settings, SecretStr):
        _setting_secrets.add(settings.get_secret_value())
        remember_keys([settings.get_secret_value()])
    elif isinstance(settings, BaseModel):
        remember_secrets(vars(settings))
    elif isinstance(settings, Collection) and not isinstance(settings, str | bytes):
        for value in settings.values() if isinstance(settings, Mapping) else settings:
            remember_secrets(value)


def environment_secrets(*endings: str) -> list[str]:
    """Return the values of the variables that hold keys, or whose names have these endings."""
    names = (name for name in os.environ if name.endswith(("KEY", "TOKEN", "SECRET", *endings)))
    return [value for name in names if len(value := os.getenv(name, "")) >= _SHORTEST_VARIABLE]


def mask_error(text: str) -> str:
    """Mask an error message, whatever the settings say. Libraries often quote a key in one."""
    secrets = _setting_secrets.union(environment_secrets("PASSWORD")) - {""}
    for secret in sorted(secrets, key=len, reverse=True):
        # A placeholder such as "none" must not be masked inside longer words.
        is_short = len(secret) < _SHORTEST_VARIABLE
        pattern = rf"(?<!\w){re.escape(secret)}(?!\w)" if is_short else re.escape(secret)
        text = re.sub(pattern, "***", text)
    return mask_secrets(text)
