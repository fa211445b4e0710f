"""Reading and editing JSON settings files. Comments and trailing commas are allowed, and kept.

A JSON5 library is not used, because it silently drops the backslashes of a pasted Windows path.
"""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from memhub.api.errors import SettingsError
from memhub.api.files import read_text, write_text

Keys = tuple[str | int, ...]

_BOM = "\ufeff"
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|(?://|#)[^\n]*|/\*[\s\S]*?\*/")
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[]}}])")


def read_json(path: Path) -> dict[str, Any]:
    """Return the object in a settings file, or `{}` if there is no file. Raises `SettingsError`."""
    return _parse(_read(path), path)


def read_settings(path: Path) -> dict[str, Any]:
    """Like `read_json`, but refuse an empty file, since the defaults may allow more than it did."""
    return _parse(_read_nonempty(path), path)


def update_json(path: Path, changes: Mapping[str, Any]) -> None:
    """Merge `changes` into a settings file, leaving its other keys and its comments alone."""
    with edit_lock(path):
        document = JsonDocument(path, _read_nonempty(path) or "{}\n")
        document.merge(changes)
        document.save()


def edit_lock(path: Path) -> AbstractContextManager[object]:
    """Return the lock that `update_json` takes. Hold it around a read and the edit based on it."""
    from filelock import FileLock

    return FileLock(path.with_name(f".{path.name}.lock"), mode=0o600, is_singleton=True)


def _read(path: Path) -> str:
    try:
        return read_text(path)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not path.is_symlink():
            return ""
        raise SettingsError(f"{path} cannot be read: {error.strerror}. Check it.") from error


def _read_nonempty(path: Path) -> str:
    text = _read(path)
    if not text.strip("\0 \t\n") and path.exists():
        raise SettingsError(
            f"{path} is empty, perhaps after a failed save. "
            "Restore it, or write {} in it to use the defaults."
        )
    return text


# Claude Code's file can hold megabytes, and one edit looks at it a dozen times.
@lru_cache(maxsize=1)
def _without_comments(text: str) -> str:
    """Return the text with spaces in place of comments and trailing commas, keeping offsets."""
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda match: match[1] or re.sub(".", " ", match[0]), text)
    return text


def _parse(text: str, path: Path) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for key, value in pairs:
            if key in members:
                raise SettingsError(f"{path}: `{key}` is given twice. Keep one.")
            members[key] = value
        return members

    try:
        strict = _without_comments(text).rstrip() or "{}"
        data = json.loads(strict, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        fix = "Write each \\ as \\\\ or /." if "escape" in error.msg else "Correct the JSON."
        where = f"{path}, line {error.lineno}, column {error.colno}"
        raise SettingsError(f"{where}: {error.msg}. {fix}") from None
    except RecursionError:
        raise SettingsError(f"{path} is nested too deeply. Correct the JSON.") from None
    if not isinstance(data, dict):
        raise SettingsError(f'{path} must hold one JSON object, such as {{"key": "value"}}.')
    return data


_parse_cached = lru_cache(maxsize=1)(_parse)


class Document(ABC):
    """The text of a settings file, edited in memory until it is saved."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        """Read the file, which must be UTF-8 or missing, unless its `text` is given."""
        self.path = path
        self.exists = path.exists()
        self._saved = ""
        if text is None:
            try:
                text = self._saved = path.read_bytes().decode() if self.exists else ""
            except UnicodeDecodeError:
                text = "\0"
            if "\0" in text:
                raise SettingsError(f"{path} is not UTF-8. Save it as UTF-8, then try again.")
        self._bom = _BOM * text.startswith(_BOM)
        self.text = text.removeprefix(_BOM)
        self._newline = "\r\n" if self.text.rpartition("\n")[0].endswith("\r") else "\n"
        self.data()

    @abstractmethod
    def data(self) -> dict[str, Any]:
        """Return the parsed text. Raises `SettingsError` if it cannot be parsed."""

    @abstractmethod
    def set(self, keys: Keys, value: Any) -> None:
        """Add or replace a value. An index one past the end of a list appends."""

    @abstractmethod
    def remove(self, keys: Keys, blanks: Mapping[str, str]) -> None:
        """Remove a value, and any containers that this empties.

        A container that `blanks` lists was there before, and gets its earlier text back instead.
        """

    @abstractmethod
    def source(self, keys: Keys) -> str:
        """Return a value as it is written in the file."""

    @abstractmethod
    def restore(self, keys: Keys, source: str) -> None:
        """Put back what `source` returned."""

    def blanks(self, keys: Keys) -> dict[str, str]:
        """Return the text of the empty file, or empty containers, on the way to `keys`."""
        return {"": self.text} if self.exists and not self.text.strip() else {}

    def get(self, keys: Keys) -> Any:
        """Return the value at `keys`, or None if there is none."""
        value: Any = self.data()
        for key in keys:
            try:
                value = value[key]
            except (LookupError, TypeError):
                return None
        return value

    def save(self) -> None:
        if self._bom + self.text != self._saved:
            self.data()
            write_text(self.path, self._bom + self.text)


class _Member(NamedTuple):
    start: int
    value_start: int
    end: int


class JsonDocument(Document):
    """A JSON file. An edit changes no byte outside the value that it is about."""

    _GAP = re.compile(r"[\s,:]*")

    def data(self) -> dict[str, Any]:
        return _parse_cached(self.text, self.path)

    def merge(self, changes: Mapping[str, Any], keys: Keys = ()) -> None:
        """Merge `changes` into the object at `keys`. Keys match whatever their case."""
        for key, value in changes.items():
            spellings = {each.casefold(): each for each in self.get(keys)}
            place = (*keys, spellings.get(key.casefold(), key))
            if isinstance(value, Mapping) and isinstance(self.get(place), dict):
                self.merge(value, place)
            else:
                self.set(place, value)

    def set(self, keys: Keys, value: Any) -> None:
        if not _without_comments(self.text).strip():
            self.text += self._newline * bool(self.text.strip()) + "{}" + self._newline
        found = self._walk(keys)
        depth = len(found) - 1
        if depth == len(keys):
            self._splice(found[-1].value_start, found[-1].end, self._written(value, depth))
            return
        for key in reversed(keys[depth + 1 :]):
            value = {key: value} if isinstance(key, str) else [value]
        key, container = keys[depth], found[-1]
        if self.text[container.value_start] != ("{" if isinstance(key, str) else "["):
            kind = "an object" if isinstance(key, str) else "a list"
            name = ".".join(map(str, keys[:depth]))
            raise SettingsError(f"{self.path}: `{name}` should be {kind}. Correct or remove it.")
        name = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        member = self._line_start(depth + 1) + name + self._written(value, depth + 1)
        # After any comments, so that each stays beside what it is about.
        place = len(self.text[: container.end - 1].rstrip())
        if not (siblings := list(self._members(container).values())):
            self._splice(place, container.end - 1, member + self._line_start(depth))
        elif self._comma(siblings[-1].end, container.end) is not None:
            self._splice(place, place, member + ",")
        else:
            self._splice(place, place, member)
            self._splice(siblings[-1].end, siblings[-1].end, ",")

    def remove(self, keys: Keys, blanks: Mapping[str, str]) -> None:
        *_, container, member = self._walk(keys)
        siblings = list(self._members(container).values())
        start = len(self.text[: member.start].rstrip())
        if (comma := self._comma(member.end, container.end)) is not None:
            self._splice(comma, comma + 1, "")
        # The line break before it may be what ends a comment.
        ends_line = re.match(r"[ \t]*\r?\n", self.text[member.end :])
        ends_comment = self.text[start - 1] != _without_comments(self.text)[start - 1]
        self._splice(member.start if ends_comment and not ends_line else start, member.end, "")
        if comma is None and len(siblings) > 1:
            comma = self._comma(siblings[-2].end, start)
            assert comma is not None
            self._splice(comma, comma + 1, "")
        container, name = self._walk(keys[:-1])[-1], _name(keys[:-1])
        if self.text[container.value_start + 1 : container.end - 1].strip():
            return
        if name:
            if name in blanks:
                self.restore(keys[:-1], blanks[name])
            else:
                self.remove(keys[:-1], blanks)
        elif self.text.strip() == self.source(()):
            self.text = blanks.get("", "")

    def source(self, keys: Keys) -> str:
        member = self._walk(keys)[-1]
        return self.text[member.value_start : member.end]

    def restore(self, keys: Keys, source: str) -> None:
        member = self._walk(keys)[-1]
        self._splice(member.value_start, member.end, source)

    def blanks(self, keys: Keys) -> dict[str, str]:
        if self.exists and re.fullmatch(r"\s*(\{\s*\}\s*)?", self.text):
            return {"": self.text}
        parents = (keys[:depth] for depth in range(1, len(keys)))
        return {_name(each): self.source(each) for each in parents if self.get(each) in ({}, [])}

    def _walk(self, keys: Keys) -> list[_Member]:
        """Return the root, then each member on the way to `keys`, as far as they exist."""
        strict = _without_comments(self.text)
        found = [_Member(0, strict.index("{"), strict.rindex("}") + 1)]
        for key in keys:
            if not (member := self._members(found[-1]).get(key)):
                break
            found.append(member)
        return found

    def _members(self, container: _Member) -> dict[str | int, _Member]:
        strict, decode = _without_comments(self.text), json.JSONDecoder().raw_decode
        members: dict[str | int, _Member] = {}

        def skip(offset: int) -> int:
            return gap.end() if (gap := self._GAP.match(strict, offset)) else offset

        opener, start = strict[container.value_start], skip(container.value_start + 1)
        while opener in "{[" and start < container.end - 1:
            key, end = decode(strict, start) if opener == "{" else (len(members), start)
            value_start = skip(end)
            members[key] = _Member(start, value_start, decode(strict, value_start)[1])
            start = skip(members[key].end)
        return members

    def _comma(self, start: int, end: int) -> int | None:
        """Return the offset of the comma that follows the value which ends at `start`."""
        # Replace the closing bracket with a value, or a trailing comma would be blanked out too.
        gap = _without_comments(re.sub(r"[]}]\Z", "0", self.text[start:end]))
        return start + gap.index(",") if gap.lstrip().startswith(",") else None

    def _written(self, value: Any, depth: int) -> str:
        text = json.dumps(value, indent=self._indent(), ensure_ascii=False)
        return text.replace("\n", self._line_start(depth))

    def _line_start(self, depth: int) -> str:
        return self._newline + self._indent() * depth

    def _indent(self) -> str:
        return found[1] if (found := re.search(r'\n([ \t]+)"', self.text)) else "  "

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]


def _name(keys: Keys) -> str:
    return ".".join(map(str, keys))
