"""A note's properties for listing: its frontmatter, and `key:: value` fields in its text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from memhub.search import Page, fold, passages
from memhub_mindpouch.engine.links import PLACEHOLDER
from memhub_mindpouch.engine.outline import outline
from memhub_mindpouch.engine.tags import plain_tag

Properties = Mapping[str, Sequence[str]]

_MOST_KEYS = 60
_MOST_VALUES = 50
_LONGEST_VALUE = 300
_UNLISTED = ("id", "collapsed", "cssclass", "cssclasses")

_INLINE_CODE = re.compile(r"`[^`\n]+`")
# The space keeps out `std::vector`; Dataview needs none before a number or a link.
_KEY = r"[*_]{0,2}(\w[\w -]{0,40}?)[*_]{0,2} ?::(?:[ \t]+|(?=[\d\[]))"
_ON_ITS_LINE = re.compile(rf"{_KEY}(.+)")
_BRACKETED = re.compile(rf"[\[(]{_KEY}((?:\[\[[^][]{{1,200}}\]\]|[^][()]){{1,300}})[\])]")


def key_of(name: str) -> str:
    """Return a property's key, which is the same for `Date Read`, `date_read` and `date-read`."""
    return re.sub(r"[\s_]+", "-", fold(name).strip())


def properties_of(page: Page, hidden: Sequence[str]) -> dict[str, list[str]]:
    """Return the values of each property, apart from those named in `hidden`."""
    found: dict[str, list[str]] = {}
    for name, value in (*_frontmatter(page), *_fields(page.body)):
        key = "tags" if name.lower() == "tag" else key_of(name)
        if "%%" in value or "<!--" in value:
            value = " ".join(block.text for block in passages(value, len(value)))
        is_listed = name not in hidden and key not in _UNLISTED and not PLACEHOLDER.search(value)
        is_short = 0 < len(value) <= _LONGEST_VALUE and len(key) <= _LONGEST_VALUE
        if is_listed and is_short and (key in found or len(found) < _MOST_KEYS):
            values = found.setdefault(key, [])
            if value not in values and len(values) < _MOST_VALUES:
                values.append(value.strip())
    return found


def listing_keys(properties: Properties, tags: Iterable[str]) -> set[str]:
    """Return the index keys for a note's properties and tags, and for the tags' parents."""
    keys = {f"property:{key}" for key in properties}
    typed = (part for value in properties.get("tags", ()) for part in value.split(","))
    for parts in (plain_tag(tag).split("/")[:10] for tag in (*tags, *typed)):
        keys |= {"tag:" + "/".join(parts[: end + 1]) for end in range(len(parts))}
    return keys


def _frontmatter(page: Page) -> Iterator[tuple[str, str]]:
    for key, value in page.properties.items():
        for path in [(key, inner) for inner in value] if isinstance(value, dict) else [(key,)]:
            yield from ((".".join(path), each) for each in page.values(*path))


def _fields(body: str) -> Iterator[tuple[str, str]]:
    for item in outline(body) if "::" in body else ():
        for line in (_INLINE_CODE.sub("", line) for line in item.lines if "::" in line):
            whole = _ON_ITS_LINE.match(line)
            yield from [(whole[1], whole[2])] if whole else _BRACKETED.findall(line)
