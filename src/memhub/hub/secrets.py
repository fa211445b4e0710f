"""Keeping keys out of messages and logs. Libraries quote them in errors, as in a refused URL."""

import os
import re
from collections.abc import Collection, Mapping

from pydantic import BaseModel, SecretStr

from memhub.api.masking import mask_secrets, remember_keys

# Mounted providers take theirs from the environment.
_SECRET_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)$")
_SHORTEST_VARIABLE = 8

_known: set[str] = set()


def remember_environment() -> None:
    """Have the keys in the environment masked in what plugins say, too."""
    remember_keys(value for name, value in _variables() if not name.endswith("PASSWORD"))


def remember(settings: object) -> None:
    """Take note of every `SecretStr` in these settings, however deep."""
    if isinstance(settings, SecretStr):
        _known.add(settings.get_secret_value())
        remember_keys([settings.get_secret_value()])
    elif isinstance(settings, BaseModel):
        remember(vars(settings))
    elif isinstance(settings, Mapping):
        remember(settings.values())
    elif isinstance(settings, Collection) and not isinstance(settings, str | bytes):
        for value in settings:
            remember(value)


def _variables() -> list[tuple[str, str]]:
    return [
        (name, value)
        for name, value in os.environ.items()
        if len(value) >= _SHORTEST_VARIABLE and _SECRET_VARIABLE.search(name)
    ]


def masked(text: str) -> str:
    """For errors and logs, which are masked whatever the settings say."""
    variables = (value for _, value in _variables())
    for secret in sorted(_known.union(variables) - {""}, key=len, reverse=True):
        # A placeholder such as "none" must not be blotted out of longer words.
        is_short = len(secret) < _SHORTEST_VARIABLE
        pattern = rf"(?<!\w){re.escape(secret)}(?!\w)" if is_short else re.escape(secret)
        text = re.sub(pattern, "***", text)
    return mask_secrets(text)
