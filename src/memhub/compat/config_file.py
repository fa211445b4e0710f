"""Reading a profile's config.yaml and .env."""

import io
from functools import lru_cache
from pathlib import Path
from typing import Any

from memhub.api.errors import SettingsError
from memhub.api.files import read_text


def env_file(home: Path) -> dict[str, str]:
    """Return the variables in the profile's .env, which Hermes loads over its environment."""
    try:
        text = read_text(home / ".env")
    except OSError:
        return {}
    from dotenv import dotenv_values

    values = dotenv_values(stream=io.StringIO(text))
    return {key: value for key, value in values.items() if value is not None}


def read_hermes_config(home: Path) -> dict[str, Any]:
    path = home / "config.yaml"
    try:
        return parse_config(read_text(path), path)
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error.strerror}. Check it.") from error


@lru_cache(maxsize=32)
def parse_config(text: str, path: Path) -> dict[str, Any]:
    import yaml

    try:
        config = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)) or {}
    except (yaml.YAMLError, ValueError) as error:
        # PyYAML's own message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}," if mark else path
        raise SettingsError(f"{where} is not valid YAML. Correct it.") from None
    if not isinstance(config, dict):
        raise SettingsError(f"{path} must hold `key: value` settings. Correct it.")
    return config
