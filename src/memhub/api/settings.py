"""Typed settings from JSON files and the environment, with errors that say where to look."""

import difflib
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar, get_args, get_origin

import pydantic_settings
from pydantic import BaseModel, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, PydanticBaseSettingsSource

from memhub.api.errors import SettingsError
from memhub.api.jsonfile import read_settings
from memhub.api.values import Problem

SettingsT = TypeVar("SettingsT", bound=BaseModel)

# In any file, one of these keys in the wrong place was meant to turn something off.
_SWITCHES = ("access", "disable", "disabled", "enable", "enabled", "exclude", "private", "rules")


class Settings(BaseSettings):
    """Base class for a plugin's settings. Type secrets as `pydantic.SecretStr`."""

    model_config = pydantic_settings.SettingsConfigDict(frozen=True, hide_input_in_errors=True)

    version: Literal[1] = 1
    """The file's format. A plugin that changes its format overrides this."""

    never_ignored: ClassVar[Collection[str]] = ()
    """Keys whose default is unsafe: one that is misspelt or misplaced is an error."""

    @classmethod
    def files(cls, home: Path, name: str) -> Sequence[Path]:
        """The files to read. A later one overrides an earlier one; a missing one is skipped."""
        return [home / f"{name}.json"]

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # Left alone, a field named `model` would be filled from any variable named MODEL.
        return (init_settings,)


def load_settings(model: type[SettingsT], home: Path, name: str) -> tuple[SettingsT, list[Problem]]:
    """Read a plugin's files, then `MEMHUB_<NAME>_<KEY>` variables; also return the warnings.

    Raises `SettingsError`, whose message never quotes a value.
    """
    files = (model if issubclass(model, Settings) else Settings).files(home, name)
    prefix = "MEMHUB_" if name == "memhub" else f"MEMHUB_{re.sub('[.-]', '_', name).upper()}_"
    warnings: list[Problem] = []
    values: dict[str, Any] = {}
    origins: dict[str, str] = {}
    for path in files:
        reading = _Reading(path, {*_SWITCHES, *getattr(model, "never_ignored", ())}, warnings)
        found = _known_keys(read_settings(path), model, "", reading)
        values |= found
        origins |= dict.fromkeys(found, str(path))
    for key, value in _from_environment(model, prefix).items():
        values[key] = _overlay(values.get(key), value)
        origins[key] = f"${prefix}{key.upper()}"
    try:
        return model(**values), warnings
    except ValidationError as error:
        faults = _describe(error, origins, default_origin=str(files[-1]))
        raise SettingsError(" ".join(faults)) from None


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that `word` is probably a misspelling of."""
    return next(iter(difflib.get_close_matches(word.casefold(), list(choices), 1, cutoff)), None)


def _from_environment(model: type[BaseModel], prefix: str) -> dict[str, Any]:
    if not issubclass(model, BaseSettings) or not any(key.startswith(prefix) for key in os.environ):
        return {}
    try:
        values = EnvSettingsSource(model, env_prefix=prefix, env_nested_delimiter="__")()
    except pydantic_settings.SettingsError as error:
        raise SettingsError(f"A {prefix}* variable must hold JSON: {error}.") from None
    values.pop("version", None)  # That is a file's format; MEMHUB_VERSION would mean a release.
    return values


def _overlay(below: Any, above: Any) -> Any:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: _overlay(below.get(key), value) for key, value in above.items()}
    return above


@dataclass(frozen=True)
class _Reading:
    path: Path
    never_ignored: Collection[str]
    warnings: list[Problem]


def _known_keys(data: Any, shape: Any, trail: str, reading: _Reading) -> Any:
    """Spell keys as `shape` does, and turn the unknown ones into warnings or errors."""
    origin, inner = get_origin(shape), get_args(shape)
    if origin is list and isinstance(data, list):
        return [
            _known_keys(value, inner[0], f"{trail}{number}.", reading)
            for number, value in enumerate(data)
        ]
    if not isinstance(data, dict):
        return data
    if origin is dict:
        return {
            key: _known_keys(value, inner[1], f"{trail}{key}.", reading)
            for key, value in data.items()
        }
    if origin or not (isinstance(shape, type) and issubclass(shape, BaseModel)):
        return data
    fields = {field.alias or name: field for name, field in shape.model_fields.items()}
    spellings = {name.casefold(): name for name in fields}
    # BaseSettings forbids extra keys by default, but there a stray key deserves only a warning.
    strict = shape.model_config.get("extra") == "forbid" and not issubclass(shape, BaseSettings)
    known = {}
    for key, value in data.items():
        if name := spellings.get(key.strip().casefold()):
            if name in known:
                raise SettingsError(f"{reading.path}: `{trail}{name}` is given twice. Keep one.")
            known[name] = _known_keys(value, fields[name].annotation, f"{trail}{name}.", reading)
        elif shape.model_config.get("extra") == "allow":
            known[key] = value
        else:
            guess = nearest(key, fields)
            cure = f"Did you mean `{guess}`?" if guess else f"The keys are: {', '.join(fields)}."
            problem = Problem(f"{reading.path}: `{trail}{key}` is not a setting.", cure, "warning")
            is_switch = guess is not None and fields[guess].annotation in (bool, bool | None)
            is_listed = not {guess, *_keys_in({key: value})}.isdisjoint(reading.never_ignored)
            if strict or is_switch or is_listed or _turns_off(value):
                raise SettingsError(str(problem))
            reading.warnings.append(problem)
    return known


def _turns_off(value: Any) -> bool:
    """Return True if the value, or one nested in it, looks meant to turn something off."""
    if isinstance(value, dict):
        return any(map(_turns_off, value.values()))
    return value is False or str(value).lower() in ("", "false", "no", "off")


def _keys_in(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        yield from (key.strip().casefold() for key in data)
        data = list(data.values())
    for value in data if isinstance(data, list) else ():
        yield from _keys_in(value)


def _describe(
    error: ValidationError, origins: Mapping[str, str], default_origin: str
) -> Iterator[str]:
    for fault in error.errors(include_input=False):
        location = [str(part) for part in fault["loc"]]
        origin = origins.get(location[0], default_origin) if location else default_origin
        key = f"`{'.'.join(location)}`: " if location else ""
        message = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
        yield f"{origin}: {key}{message.rstrip('.')}{'' if message.endswith('?') else '.'}"
