"""YAML frontmatter as people write it. Reading it never fails, and never guesses a type."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

_LARGEST_HEADER = 100_000
_DEEPEST = 12
_MOST_ALIASED = 10_000

_OPENING = re.compile(r"[\ufeff\s]*---[ \t]*\n")
_CLOSING = re.compile(r"^(?:-{3,}|\.\.\.)[ \t]*(?:\n|\Z)", re.MULTILINE)
_KEY = re.compile(r"""["']?(\w[\w .-]{0,80}?)["']?[ \t]*:(?!//)[ \t]*(.*)""")
_NULL = ("", "~", "null", "Null", "NULL")


@dataclass(frozen=True)
class Page:
    """A Markdown file, split at its frontmatter."""

    properties: Mapping[str, Any] = field(default_factory=dict)
    """Keys are in lower case. A value is the typed text, or a list or a dict of such values."""
    body: str = ""
    header: str = ""
    """The frontmatter as it was typed, without its `---` lines."""
    warning: str = ""
    """What was wrong with the frontmatter, if it had to be read line by line."""

    def text(self, *keys: str) -> str:
        """Return the property at this path of keys as one string, or "" if there is none."""
        return ", ".join(self.values(*keys))

    def values(self, *keys: str) -> list[str]:
        """Return every string at or below this path of keys, without the empty ones."""
        value: Any = self.properties
        for key in keys:
            value = value.get(key, "") if isinstance(value, Mapping) else ""
        return list(_leaves(value))


def parse_page(text: str) -> Page:
    """Split a text into its properties and its body."""
    text = text.replace("\r\n", "\n")
    if not (opening := _OPENING.match(text)):
        return Page(body=text.removeprefix("\ufeff"))
    rest = text[opening.end() :]
    if closing := _CLOSING.search(rest):
        header, body, fault = rest[: closing.start()], rest[closing.end() :], ""
    else:
        header, _, body = rest.partition("\n\n")
        fault = "has no closing `---`"
    try:
        properties = _load(header)
    except ValueError as error:
        properties, fault = _line_by_line(header[:_LARGEST_HEADER]), fault or str(error)
    if not properties and fault:
        # No property at all: the dashes were a horizontal rule.
        return Page(body=text)
    if not closing:
        body = rest
    warning = f"The frontmatter {fault}, so it was read line by line." if fault else ""
    return Page(properties, body, header, warning)


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        if value.strip():
            yield value.strip()
        return
    for part in value.values() if isinstance(value, Mapping) else value:
        yield from _leaves(part)


def _load(source: str) -> dict[str, Any]:
    """Parse YAML frontmatter, or raise ValueError with a phrase that says what is wrong."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError
    from ruamel.yaml.main import CParser  # type: ignore[attr-defined]

    if len(source) > _LARGEST_HEADER:
        raise ValueError(f"is over {_LARGEST_HEADER:,} characters long")
    try:
        # The C parser is called directly, because building a `YAML` takes longer than parsing.
        events = iter(CParser(source).get_event, None) if CParser else YAML().parse(source)
        value = _Builder(events, source).document()
    except (YAMLError, UnicodeError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 2}" if mark else ""
        raise ValueError(f"is not valid YAML{where}") from None
    if not isinstance(value, dict):
        raise ValueError("is not a list of `key: value` lines")
    return value


class _Builder:
    """Builds values from the YAML parser's events, so that aliases can be counted and limited."""

    def __init__(self, events: Iterator[Any], source: str) -> None:
        self.events = events
        self.lines = source.split("\n")
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.size = self.aliased = 0

    def document(self) -> Any:
        nodes = [self.node(event, 0) for event in self.events if hasattr(event, "anchor")]
        return nodes[0] if nodes else {}

    def node(self, event: Any, depth: int) -> Any:
        kind, before = type(event).__name__, self.size
        if depth > _DEEPEST:
            raise ValueError("is nested too deeply")
        if kind == "AliasEvent":
            return self.alias(event.anchor, depth)
        value = event.value if kind == "ScalarEvent" else self.collection(event, depth)
        self.size += 1 + (len(value) if isinstance(value, str) else 0)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.size - before)
        return value

    def alias(self, anchor: str, depth: int) -> Any:
        if anchor not in self.anchors:
            raise ValueError("is not valid YAML: a value that starts with * needs quotes")
        value, size = self.anchors[anchor]
        self.size += size
        self.aliased += size
        if self.aliased > _MOST_ALIASED:
            raise ValueError("repeats too much through YAML aliases")
        return value

    def collection(self, start: Any, depth: int) -> Any:
        parts = []
        while not type(event := next(self.events)).__name__.endswith("EndEvent"):
            parts.append(self.node(event, depth + 1))
        first, last = start.start_mark, event.end_mark
        if start.flow_style and first.line == last.line < len(self.lines):
            typed = self.lines[first.line][first.column : last.column]
            # To YAML, a bare [[wikilink]] or {{placeholder}} is a collection in a collection.
            if re.fullmatch(r"\[\[[^][]*\]\]|\{\{.*\}\}", typed):
                return typed
        if type(start).__name__ == "SequenceStartEvent":
            return [part for part in parts if part not in _NULL]
        keys = [", ".join(_leaves(key)).lower() for key in parts[::2]]
        return dict(zip(keys, parts[1::2], strict=True))


def _line_by_line(header: str, depth: int = 0) -> dict[str, Any]:
    """Parse each top-level key separately, so that one bad value does not lose the others."""
    chunks: list[tuple[re.Match[str], list[str]]] = []
    for line in textwrap.dedent(header.expandtabs(2)).split("\n"):
        if key := _KEY.match(line):
            chunks.append((key, []))
        elif chunks and line.startswith((" ", "-")):
            chunks[-1][1].append(line)
    properties: dict[str, Any] = {}
    for key, below in chunks:
        name, value = key[1].lower(), key[2].strip()
        try:
            properties[name] = _load("\n".join([f"key: {value}", *below]))["key"]
        except ValueError:
            properties[name] = _as_typed(value, below, depth)
    return properties


def _as_typed(value: str, below: list[str], depth: int) -> Any:
    lines = [line.strip() for line in below if line.strip()]
    if value or not lines:
        return " ".join([value, *lines])
    if lines[0].startswith("-"):
        return [item for line in lines if (item := line.removeprefix("-").strip()) not in _NULL]
    nested = _line_by_line("\n".join(below), depth + 1) if depth < _DEEPEST else None
    return nested or " ".join(lines)
