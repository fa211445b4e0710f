"""JSON settings files as people write them: comments and trailing commas are allowed, and kept.

A JSON5 reader would take more, but it silently drops the backslashes of a pasted Windows path.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from memhub.api.errors import SettingsError
from memhub.api.files import read_text, write_text

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|(?://|#)[^\n]*|/\*[\s\S]*?\*/")
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[]}}])")
_MEMBER = re.compile(rf"\s*,?\s*({_STRING})\s*:\s*")


def read_json(path: Path) -> dict[str, Any]:
    """The object in a settings file; `{}` if there is no file. Raises `SettingsError`."""
    return parse_json(_read(path), path)


def read_settings(path: Path) -> dict[str, Any]:
    """Like `read_json`, but an empty file is an error: the defaults may be looser than it was."""
    return parse_json(_read_filled(path), path)


def update_json(path: Path, changes: Mapping[str, Any]) -> None:
    """Merge `changes` into a settings file, leaving its other keys and its comments alone."""
    text = _read_filled(path)
    parse_json(text, path)
    if not strict_json(text).strip():
        text += "\n{}\n" if text.strip() else "{}\n"
    write_text(path, _merge(text, strict_json(text).index("{"), changes, depth=1))


def _read(path: Path) -> str:
    try:
        return read_text(path)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not path.is_symlink():
            return ""
        raise SettingsError(f"{path} cannot be read: {error.strerror}. Check it.") from error


def _read_filled(path: Path) -> str:
    text = _read(path)
    if not text.strip("\0 \t\n") and path.exists():
        raise SettingsError(
            f"{path} is empty, perhaps after a failed save. "
            "Restore it, or write {} in it to use the defaults."
        )
    return text


def strict_json(text: str) -> str:
    """Blank out what JSON forbids, keeping every offset and line number."""
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda match: match[1] or re.sub(".", " ", match[0]), text)
    return text


def parse_json(text: str, path: Path) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for key, value in pairs:
            if key in members:
                raise SettingsError(f"{path}: `{key}` is given twice. Keep one.")
            members[key] = value
        return members

    try:
        data = json.loads(strict_json(text).rstrip() or "{}", object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        cure = "Write each \\ as \\\\ or /." if "escape" in error.msg else "Correct the JSON."
        where = f"{path}, line {error.lineno}, column {error.colno}"
        raise SettingsError(f"{where}: {error.msg}. {cure}") from None
    except RecursionError:
        raise SettingsError(f"{path} is nested too deeply. Correct the JSON.") from None
    if not isinstance(data, dict):
        raise SettingsError(f'{path} must hold one JSON object, such as {{"key": "value"}}.')
    return data


def _merge(text: str, brace: int, changes: Mapping[str, Any], depth: int) -> str:
    """Apply `changes` to the object that opens at offset `brace`."""
    indent = "\n" + "  " * depth
    for key, value in changes.items():
        strict = strict_json(text)
        spans = _members(strict, brace)
        written = json.dumps(value, indent=2, ensure_ascii=False).replace("\n", indent)
        if span := spans.get(key.casefold()):
            start, end = span
            if isinstance(value, Mapping) and strict[start] == "{":
                text = _merge(text, start, value, depth + 1)
            else:
                text = text[:start] + written + text[end:]
            continue
        last = max((end for _, end in spans.values()), default=brace + 1)
        close = strict.index("}", last)
        between = text[last:close].rstrip()
        has_comma = "," in _COMMENT.sub("", between)
        comma = "," if spans and not has_comma else ""
        member = f"{indent}{json.dumps(key, ensure_ascii=False)}: {written}"
        text = text[:last] + comma + between + member + indent[:-2] + text[close:]
    return text


def _members(strict: str, brace: int) -> dict[str, tuple[int, int]]:
    """Where the value of each key starts and ends."""
    spans = {}
    end = brace + 1
    while member := _MEMBER.match(strict, end):
        _, end = json.JSONDecoder().raw_decode(strict, member.end())
        spans[json.loads(member[1]).casefold()] = (member.end(), end)
    return spans
