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
    from ruamel.yaml import YAML
    from ruamel.yaml.constructor import SafeConstructor
    from ruamel.yaml.error import YAMLError

    class Lenient(SafeConstructor):
        """Like Hermes before 0.22, lets a repeated key win and reads a bare `y` or `n` as text."""

        bool_values = SafeConstructor.bool_values | {"y": "y", "n": "n"}  # type: ignore[assignment]

        def check_mapping_key(self, *_: object) -> bool:
            return True

    # Hermes reads YAML 1.1, in which `off` is false.
    yaml = YAML(typ="safe")
    yaml.version, yaml.Constructor = (1, 1), Lenient
    try:
        config = yaml.load(text) or {}
    except (YAMLError, ValueError, TypeError) as error:
        # The library's own message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}," if mark else path
        raise SettingsError(f"{where} is not valid YAML. Correct it.") from None
    if not isinstance(config, dict):
        raise SettingsError(f"{path} must hold `key: value` settings. Correct it.")
    return config
