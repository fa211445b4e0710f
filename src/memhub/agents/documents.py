"""Editing one entry of another program's settings file, and leaving every other byte alone."""

import json
import re
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from memhub.api.errors import SettingsError
from memhub.api.files import write_text
from memhub.api.jsonfile import parse_json, strict_json

Keys = tuple[str | int, ...]
_BOM = "\ufeff"
# Claude Code's file can hold megabytes, and one edit looks at it a dozen times.
_parse_json = lru_cache(maxsize=1)(parse_json)


@lru_cache(maxsize=1)
def _without_comments(text: str) -> str:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return strict_json(text)
    return text


class Document(ABC):
    """A file's text in memory. A missing file reads as an empty one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.exists = path.exists()
        try:
            self._saved = path.read_bytes().decode() if self.exists else ""
        except UnicodeDecodeError:
            self._saved = "\0"
        if "\0" in self._saved:
            raise SettingsError(f"{path} is not UTF-8. Save it as UTF-8, then try again.")
        self._bom = _BOM * self._saved.startswith(_BOM)
        self.text = self._saved.removeprefix(_BOM)
        self._newline = "\r\n" if self.text.rpartition("\n")[0].endswith("\r") else "\n"
        self.data()

    @abstractmethod
    def data(self) -> dict[str, Any]:
        """Raises `SettingsError` if the text cannot be parsed."""

    @abstractmethod
    def set(self, keys: Keys, value: Any) -> None:
        """Add or replace a value. An index one past the end of a list appends."""

    @abstractmethod
    def remove(self, keys: Keys, blanks: Mapping[str, str]) -> None:
        """Remove a value, and each container that this empties unless `blanks` has its text."""

    @abstractmethod
    def source(self, keys: Keys) -> str:
        """A value as it is written."""

    @abstractmethod
    def restore(self, keys: Keys, source: str) -> None:
        """Put back what `source` returned."""

    def blanks(self, keys: Keys) -> dict[str, str]:
        """The text of the file or container on the way to `keys` that is there, but empty."""
        return {"": self.text} if self.exists and not self.text.strip() else {}

    def get(self, keys: Keys) -> Any:
        """None if there is no such value."""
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


def open_document(path: Path) -> Document:
    return TomlDocument(path) if path.suffix == ".toml" else JsonDocument(path)


class _Member(NamedTuple):
    start: int
    value_start: int
    end: int


class JsonDocument(Document):
    """JSON, with the comments and trailing commas that Gemini CLI and Cursor allow."""

    _GAP = re.compile(r"[\s,:]*")

    def data(self) -> dict[str, Any]:
        return _parse_json(self.text, self.path) if _without_comments(self.text).strip() else {}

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
        """The root, then each member on the way to `keys`, as far as they exist."""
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
        """The offset of the comma that follows the value which ends at `start`."""
        # With a value after it, a trailing comma is not blanked out like the comments.
        gap = strict_json(re.sub(r"[]}]\Z", "0", self.text[start:end]))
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


class TomlDocument(Document):
    """TOML, of which whole tables are edited. Each edit is checked by parsing the result.

    A TOML library that keeps comments gives those above a table to the table before it, and
    would delete them with ours.
    """

    def data(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            raise SettingsError(f"{self.path}: {error}. Correct the TOML.") from None

    def set(self, keys: Keys, value: Any) -> None:
        table = toml_table(keys, value).replace("\n", self._newline)
        if self.get(keys) is not None:
            self._edit(keys, self._replaced(keys, table), value)
        elif not self.text:
            self._edit(keys, table + self._newline, value)
        elif self.text.endswith("\n"):
            self._edit(keys, self.text + self._newline + table + self._newline, value)
        else:  # The file goes on without a last line end, so that removing the table restores it.
            self._edit(keys, self.text + self._newline * 2 + table, value)

    def remove(self, keys: Keys, blanks: Mapping[str, str]) -> None:
        self._edit(keys, self._replaced(keys, ""), None)
        if not self.text.strip():
            self.text = blanks.get("", "")

    def source(self, keys: Keys) -> str:
        return "".join(found[0] for found in self._tables(keys)).lstrip("\r\n")

    def restore(self, keys: Keys, source: str) -> None:
        value: Any = tomllib.loads(source)
        for key in keys:
            value = value[key]
        self._edit(keys, self._replaced(keys, source), value)

    def _tables(self, keys: Keys) -> list[re.Match[str]]:
        """The table and its subtables, each from the line breaks above it to its last value."""
        name = r"[ \t]*\.[ \t]*".join(f"[\"']?{re.escape(str(key))}[\"']?" for key in keys)
        header = rf"(?:\r?\n){{0,2}}^[ \t]*\[[ \t]*{name}[ \t]*[].][^\r\n]*"
        value = r"(?:\r?\n[ \t]*(?:#[^\r\n]*)?)*\r?\n[ \t]*[^\s[#][^\r\n]*"
        return list(re.finditer(f"{header}(?:{value})*", self.text, re.MULTILINE))

    def _replaced(self, keys: Keys, table: str) -> str:
        text, found = self.text, self._tables(keys)
        for each in reversed(found):
            above = each[0][: -len(each[0].lstrip("\r\n"))]
            written = above + table if table and each is found[0] else ""
            text = text[: each.start()] + written + text[each.end() :]
        return text

    def _edit(self, keys: Keys, text: str, value: Any) -> None:
        def split(data: dict[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
            parent = data.pop(str(keys[0]), {})
            return parent.pop(keys[1], None), parent, data

        try:
            is_right = split(tomllib.loads(text)) == (value, *split(self.data())[1:])
        except (tomllib.TOMLDecodeError, AttributeError, TypeError):
            is_right = False
        if not is_right:
            raise SettingsError(
                f"{self.path}: `{keys[0]}` is written in a form that memhub cannot edit safely. "
                f"Give each entry a table of its own, as in [{keys[0]}.NAME], then try again."
            )
        self.text = text


def toml_table(keys: Keys, table: Mapping[str, Any]) -> str:
    return "\n".join([f"[{'.'.join(map(str, keys))}]", *_toml_pairs(table)])


def _toml_pairs(table: Mapping[str, Any]) -> list[str]:
    def written(value: Any) -> str:
        if isinstance(value, Mapping):
            return f"{{ {', '.join(_toml_pairs(value))} }}"
        return json.dumps(value, ensure_ascii=False)

    return [
        f"{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else written(key)} = {written(value)}"
        for key, value in table.items()
    ]


def _name(keys: Keys) -> str:
    return ".".join(map(str, keys))
