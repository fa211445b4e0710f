"""Typed settings from JSON files and the environment, with errors that say where to look."""

import difflib
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, SecretStr, ValidationError

from memhub.api.errors import SettingsError
from memhub.api.jsonfile import read_settings
from memhub.api.values import Problem

SettingsT = TypeVar("SettingsT", bound=BaseModel)

# In any file, one of these keys in the wrong place was meant to turn something off.
_SWITCHES = {"access", "disable", "disabled", "enable", "enabled", "exclude", "private", "rules"}
_SWITCHES |= {"hidden", "hide", "ignore", "off"}


class Settings(BaseModel):
    """Base class for a plugin's settings, a pydantic model. Type secrets as `SecretStr`."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        validate_default=True,
        arbitrary_types_allowed=True,
        hide_input_in_errors=True,
    )

    version: Literal[1] = 1
    """The file's format. A plugin that changes its format overrides this."""

    never_ignored: ClassVar[Collection[str]] = ()
    """The keys whose default is unsafe. Misspelling or misplacing one is an error."""

    @classmethod
    def files(cls, home: Path, name: str) -> Sequence[Path]:
        """Return the files to read. A later one overrides an earlier one, and may be missing."""
        return [home / f"{name}.json"]


def load_settings(model: type[SettingsT], home: Path, name: str) -> tuple[SettingsT, list[Problem]]:
    """Return a plugin's settings, and any warnings about them.

    They come from its files, and then from `MEMHUB_<NAME>_<KEY>` variables. Raises `SettingsError`,
    whose message never quotes a value.
    """
    files = (model if issubclass(model, Settings) else Settings).files(home, name)
    prefix = "MEMHUB_" if name == "memhub" else f"MEMHUB_{re.sub('[.-]', '_', name).upper()}_"
    warnings: list[Problem] = []
    values: dict[str, Any] = {}
    origins: dict[str, str] = {}
    for path in files:
        check = _FileCheck(path, {*_SWITCHES, *getattr(model, "never_ignored", ())}, warnings)
        found = _known_keys(read_settings(path), model, "", check)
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
    """Return the choice that `word` is probably a misspelling of, or None."""
    return next(iter(difflib.get_close_matches(word.casefold(), list(choices), 1, cutoff)), None)


def _from_environment(model: type[BaseModel], prefix: str) -> dict[str, Any]:
    """Return the settings in the variables that have this prefix. `__` separates the levels."""
    fields = {(field.alias or name).lower(): field for name, field in model.model_fields.items()}
    # `version` is the file's format, but MEMHUB_VERSION is likely to name a release.
    fields.pop("version", None)
    values: dict[str, Any] = {}
    for name in sorted(name for name in os.environ if name.upper().startswith(prefix)):
        first, *inner = name.lower()[len(prefix) :].split("__")
        if not (field := fields.get(first)):
            continue
        value: Any = os.environ[name]
        if value.lstrip().startswith(("[", "{")) and field.annotation not in (str, SecretStr):
            try:
                value = json.loads(value)
            except ValueError:
                raise SettingsError(f"${name} is not valid JSON. Correct it.") from None
        for key in reversed([field.alias or first, *inner]):
            value = {key: value}
        values = _overlay(values, value)
    return values


def _overlay(below: Any, above: Any) -> Any:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: _overlay(below.get(key), value) for key, value in above.items()}
    return above


@dataclass(frozen=True)
class _FileCheck:
    path: Path
    never_ignored: Collection[str]
    warnings: list[Problem]


def _known_keys(data: Any, shape: Any, trail: str, check: _FileCheck) -> Any:
    """Return the data with keys spelt as in `shape`. An unknown key is a warning or an error."""
    origin, inner = get_origin(shape), get_args(shape)
    if origin is list and isinstance(data, list):
        return [
            _known_keys(value, inner[0], f"{trail}{number}.", check)
            for number, value in enumerate(data)
        ]
    if not isinstance(data, dict):
        return data
    if origin is dict:
        return {
            key: _known_keys(value, inner[1], f"{trail}{key}.", check)
            for key, value in data.items()
        }
    if origin or not (isinstance(shape, type) and issubclass(shape, BaseModel)):
        return data
    fields = {field.alias or name: field for name, field in shape.model_fields.items()}
    spellings = {name.casefold(): name for name in fields}
    # In a file, a stray key at the top of `Settings` deserves only a warning.
    strict = shape.model_config.get("extra") == "forbid" and not issubclass(shape, Settings)
    known = {}
    for key, value in data.items():
        if name := spellings.get(key.strip().casefold()):
            if name in known:
                raise SettingsError(f"{check.path}: `{trail}{name}` is given twice. Keep one.")
            known[name] = _known_keys(value, fields[name].annotation, f"{trail}{name}.", check)
        elif shape.model_config.get("extra") == "allow":
            known[key] = value
        else:
            guess = nearest(key, fields)
            fix = f"Did you mean `{guess}`?" if guess else f"The keys are: {', '.join(fields)}."
            problem = Problem(f"{check.path}: `{trail}{key}` is not a setting.", fix, "warning")
            is_switch = guess is not None and fields[guess].annotation in (bool, bool | None)
            is_listed = not {guess, *_keys_in({key: value})}.isdisjoint(check.never_ignored)
            if strict or is_switch or is_listed or _turns_off(value):
                raise SettingsError(str(problem))
            check.warnings.append(problem)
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
    """Yield a sentence for each validation error, naming its file or variable."""
    for fault in error.errors(include_input=False):
        location = [str(part) for part in fault["loc"]]
        origin = origins.get(location[0], default_origin) if location else default_origin
        key = f"`{'.'.join(location)}`: " if location else ""
        message = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
        yield f"{origin}: {key}{message.rstrip('.')}{'' if message.endswith('?') else '.'}"
