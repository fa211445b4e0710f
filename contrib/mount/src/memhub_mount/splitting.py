"""Splitting a provider's prefetch text into items, each with the headings above it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import memhub

# A longer entry may be cut to fit the budget, which is better than dropping it.
_MAY_BE_CUT_CHARS = 1000
# A short label with nothing under it, such as "Relevant memories:", is dropped.
_MOST_WORDS_IN_LABEL = 3
# Headings are repeated with every entry under them, so longer or deeper ones are read as entries.
_LONGEST_HEADING = 300
_DEEPEST_TAGS = 8

# Ranks of headings, outermost first. Markdown's own are 1 to 6.
_TAG, _TITLE, _LEAD_IN = 0, 7, 8

_ATX = re.compile(r"(#{1,6})\s+(\S.*)")
_OPENING_TAG = re.compile(r"<(([A-Za-z][\w:.-]*)(?:\s[^<>]*)?)>")
_TITLE_LINE = re.compile(r"\[([^][]+)\]|\*\*([^*]+)\*\*:?|\*([^*\s][^*]*)\*|={2,}([^=]+)={2,}")
_NOISE = re.compile(r"([-=*_])\1{2,}|</?memory-context>", re.IGNORECASE)
_CODE_FENCE = re.compile(r"(`{3,})[^`]*|(~{3,}).*")
_NAME = re.compile(rf"[^\W\d][\w'-]*(?: [\w'-]+){{0,{_MOST_WORDS_IN_LABEL - 1}}}")
_REPLY = re.compile(r"(?:a|ai|answer|assistant):", re.IGNORECASE)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s+")

# These match only scores, dates and ids. A tag such as `[false]` changes the fact, and must stay.
_LEADING_TAGS = re.compile(
    r"""(?:(?:
        \[ (?: (?:(?:score|relevance)[:=]\ ?)? (?: [01]\.\d+ | \d{1,3}(?:\.\d+)?% )
            | \d{4}-\d\d-\d\d[\dT :.+Z-]*
            | just\ now | \d+\ ?[a-z]+\ ago | (?: today | yesterday ) (?=\]\ ?\[)
            | (?: \d\d?\ [A-Z][a-z]{2} | (?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)\ \d\d? )
              (?:,?\ \d{4})? ) \]
        | \( (?: memory | user | importance\ [01]\.\d+ (?:,\ source\ [\w.:-]+)? ) \)
    )(?:\s+|(?=\[)))+""",
    re.VERBOSE,
)
_FIELD = r"(?:(?:confidence|id|kind|score|source)=[^\s(),]+|evidence=\[[\d, ]*\])"
_TRAILING_TAGS = re.compile(rf" \({_FIELD}(?:,? {_FIELD})*\)$")


_Entry = tuple[list[str], str]
"""The titles above an entry, and its text."""


@dataclass
class _Block:
    """A heading, or a line with the lines that continue it."""

    lines: list[str] = field(default_factory=list)
    rank: int | None = None
    title: str = ""
    """Empty for a closing tag."""
    after_gap: bool = False

    @cached_property
    def indent(self) -> int:
        return _indent(self.lines[0])

    @property
    def text(self) -> str:
        indent = min(_indent(line) for line in self.lines if line.strip())
        return "\n".join(line[indent:] for line in self.lines)


def split(text: str) -> list[memhub.Item]:
    """Return an item for each line, bullet or paragraph of the text."""
    items = []
    for titles, entry in _disambiguated(_entries(list(_blocks(text)))):
        fact = _without_tags(entry)
        items.append(
            memhub.Item(
                entry,
                " > ".join(titles[1:]),
                section=titles[0] if titles else "",
                short="" if fact == _without_bullet(entry) else f"- {fact}",
                key=_key(fact),
                plain=len(entry) > _MAY_BE_CUT_CHARS,
            )
        )
    return items


def _disambiguated(entries: Iterable[_Entry]) -> list[_Entry]:
    """Add context to a repeated line that means something new, or it would count as a duplicate."""
    distinct: list[tuple[list[str], list[str]]] = []
    first: dict[str, tuple[list[str], list[str]]] = {}
    for titles, entry in entries:
        key, dates = _key(_without_tags(entry)), _DATE.findall(entry)
        is_repeat = key in first
        first_titles, first_dates = first.setdefault(key, (titles, dates))
        is_same_point = dates == first_dates and _BULLET.match(entry) and not entry[0].isdigit()
        if first_titles != titles and titles:
            # "- nuts" under Likes is not "- nuts" under Allergies.
            context = " > ".join(titles[1:] or titles)
            distinct.append((titles, [f"{context}: {_without_bullet(entry)}"]))
        elif is_repeat and distinct[-1][0] == titles and not is_same_point:
            # A step that is done twice, a field of the next record, a payment on another day.
            distinct[-1][1].append(entry)
        else:
            distinct.append((titles, [entry]))
    return [(titles, "\n".join(lines)) for titles, lines in distinct]


def _without_bullet(entry: str) -> str:
    return entry[bullet.end() :] if (bullet := _BULLET.match(entry)) else entry


def _without_tags(entry: str) -> str:
    """Return the entry without its bullet, and without the scores and dates around it."""
    text = _without_bullet(entry)
    if tags := _LEADING_TAGS.match(text):
        text = text[tags.end() :]
    return _TRAILING_TAGS.sub("", text) or entry


def _key(fact: str) -> str:
    return f"mount:{' '.join(fact.casefold().split())}"


def _entries(blocks: list[_Block]) -> Iterator[_Entry]:
    """Yield each block that is not a heading, with the titles of the headings above it."""
    above: list[_Block] = []
    in_list = False
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.rank is None and following and _names_a_list(block, following):
            block.rank, block.title = _LEAD_IN, block.text
        if (
            block.rank is not None
            and block.rank >= _TITLE
            and not _has_content(block.rank, following)
        ):
            if block.rank == _LEAD_IN and len(block.title.split()) <= _MOST_WORDS_IN_LABEL:
                continue
            block.rank = None  # With nothing under it, a bold line is the fact itself.
        if block.rank == _TAG and block.title:
            above.append(block)
        elif block.rank == _TAG:
            del above[max((n for n, b in enumerate(above) if b.rank == _TAG), default=0) :]
        elif block.rank is not None:
            while above and (above[-1].rank or _TAG) >= block.rank:
                above.pop()
            above.append(block)
            if following and block.rank == _LEAD_IN:
                following.after_gap = False
        else:
            ends_list = (block.after_gap or in_list) and not _BULLET.match(block.text)
            if ends_list and above and above[-1].rank == _LEAD_IN:
                above.pop()
            yield [heading.title for heading in above], block.text
        in_list = block.rank is None and bool(_BULLET.match(block.text))


def _names_a_list(block: _Block, following: _Block) -> bool:
    """Return True if the block is a short title directly above a bullet list."""
    is_list = following.rank is None and not following.after_gap and _BULLET.match(following.text)
    return bool(is_list) and _is_name(block.text)


def _has_content(rank: int, following: _Block | None) -> bool:
    return following is not None and (following.rank is None or following.rank > rank)


def _blocks(text: str) -> Iterator[_Block]:
    """Yield the headings and entries of the text, in order."""
    lines = [line.rstrip() for line in re.split(r"\r\n?|\n", text)]
    tags = _paired_tags(lines)
    block: _Block | None = None
    fence, gap = "", False
    for number, line in enumerate(lines):
        content = line.strip()
        if block and fence:
            block.lines.append(line)
            fence = "" if content.startswith(fence) and not content.strip(fence[0]) else fence
        elif not content or _NOISE.fullmatch(content):
            if block and not gap and _underlines(content, block):
                block.rank, block.title = _TITLE, block.text
            gap = True
        else:
            if block and number not in tags and _continues(block, line, gap):
                block.lines += [""] * gap + [line]
                block.rank = None
            else:
                if block:
                    yield block
                rank, title = (_TAG, tags[number]) if number in tags else _heading(content)
                block = _Block([line], rank, title, gap)
            opening = _CODE_FENCE.fullmatch(content)
            fence, gap = (opening[1] or opening[2]) if opening else "", False
    if block:
        yield block


def _underlines(content: str, block: _Block) -> bool:
    """Return True if this line underlines the block as a title. A short line only separates."""
    if block.rank is not None or len(block.lines) > 1 or content[:1] not in ("-", "="):
        return False
    return len(content) >= max(4, len(block.text)) and _is_name(block.text)


def _is_name(text: str) -> bool:
    return len(text) <= _LONGEST_HEADING and bool(_NAME.fullmatch(text))


def _paired_tags(lines: list[str]) -> dict[int, str]:
    """Return a title for each line with an opening or closing tag, by line number.

    Only tags that come in pairs count. A closing tag has the title "".
    """
    waiting: dict[str, list[tuple[int, str]]] = {}
    paired: dict[int, str] = {}
    for number, line in enumerate(map(str.strip, lines)):
        if len(line) <= _LONGEST_HEADING and (opening := _OPENING_TAG.fullmatch(line)):
            waiting.setdefault(f"</{opening[2]}>", []).append((number, opening[1]))
        elif waiting.get(line):
            paired |= dict([waiting[line].pop(), (number, "")])
    depth, shallow = 0, {}
    for number, title in sorted(paired.items()):
        if depth - (not title) < _DEEPEST_TAGS:
            shallow[number] = title
        depth += 1 if title else -1
    return shallow


def _heading(content: str) -> tuple[int | None, str]:
    """Return a line's rank and title as a heading. The rank is None for an ordinary line."""
    if len(content) > _LONGEST_HEADING:
        return None, ""
    if atx := _ATX.fullmatch(content):
        return len(atx[1]), atx[2]
    if (title := _TITLE_LINE.fullmatch(content)) and not content.startswith(('["', "[{")):
        return _TITLE, "".join(filter(None, title.groups())).strip() or content
    if content.endswith(":") and not _BULLET.match(content):
        return _LEAD_IN, content.rstrip(": ") or content
    return None, ""


def _continues(block: _Block, line: str, gap: bool) -> bool:
    """Return True if the line belongs to the block, because it would mean less on its own."""
    content, previous = line.strip(), block.lines[-1].strip()
    is_nested = _indent(line) > block.indent
    if block.rank is not None:  # Fields that are indented under a key make one record.
        return block.rank == _LEAD_IN and is_nested and not _BULLET.match(content)
    if is_nested:
        return True
    if gap or _BULLET.match(content) or _ATX.fullmatch(content):
        return False
    if (
        content.startswith(("}", "]", ")"))
        or _CODE_FENCE.fullmatch(content)
        or _REPLY.match(content)
    ):
        return True
    if content[0] == previous[0] and content[0] in "|>":
        return True
    is_wrapped = content[0].islower() and not previous.endswith((".", "!", "?"))
    return is_wrapped or previous.endswith((",", ":"))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
