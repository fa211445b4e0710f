"""Editing one entry of another program's settings file, and leaving every other byte alone."""

import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from memhub.api.errors import SettingsError
from memhub.api.jsonfile import Document, JsonDocument, Keys


def open_document(path: Path) -> Document:
    return TomlDocument(path) if path.suffix == ".toml" else JsonDocument(path)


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
        """Find the table and its subtables, each from the blank lines above to its last value."""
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
