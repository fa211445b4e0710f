"""Cutting Markdown into passages that can be quoted on their own."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# Code comes first, so that comment marks inside it are left alone. A mark that is never closed
# hides the rest only if it opens a line: "use %%timeit" is prose.
_CODE_OR_COMMENT = re.compile(
    r"(^[ \t>]*(?:[-*+] |\d+[.)] )?(`{3,}|~{3,})[^`\n]*\n.*?(?:^[ \t>]*\2|\Z)|`[^`\n]+`)"
    r"|%%.*?%%|^%%\s.*|^<!--.*?(?:-->|\Z)|<!--(?:(?!<!--).)*?-->",
    re.DOTALL | re.MULTILINE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?]\s)|(?<=[。！？])")
_LIST_SHARE = 0.4


@dataclass(frozen=True)
class Passage:
    """A paragraph, list, table, quotation or code block, as it was typed."""

    text: str
    headings: tuple[str, ...] = ()
    """The headings that it stands under, outermost first."""
    code: bool = False


def passages(body: str, chars: int = 1000, *, comments: bool = False) -> list[Passage]:
    """The blocks of a page's body, without `%%comments%%` or `<!-- comments -->` unless asked.

    A block longer than about `chars` is cut between items, rows, lines or sentences. A heading
    with nothing under it is a passage of its own.
    """
    if not comments and ("%%" in body or "<!--" in body):
        body = _CODE_OR_COMMENT.sub(lambda match: match[1] or "", body)
    body = body.replace("\r\n", "\n").replace("\r", "\n")
    lines, tokens = body.split("\n"), _parser().parse(body)
    found: list[Passage] = []
    trail: dict[int, str] = {}
    bare: tuple[int, Passage] | None = None
    for place, token in enumerate(tokens):
        if token.level or not token.map or token.type == "hr":
            continue
        block = lines[token.map[0] : token.map[1]]
        if token.type == "heading_open":
            level = int(token.tag[1])
            if bare and bare[0] >= level:
                found.append(bare[1])
            trail = {above: title for above, title in trail.items() if above < level}
            bare = level, Passage(block[0].strip()[:chars], tuple(trail.values()))
            trail[level] = tokens[place + 1].content[:200]
            continue
        bare = None
        code = token.type in ("fence", "code_block")
        pieces = _cut(block, token.type, chars)
        found += (Passage(text, tuple(trail.values()), code) for text in pieces if text.strip())
    return [*found, bare[1]] if bare else found


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Only the blocks matter. Parsing inside them would triple the time.
    parser = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])
    parser.parse("Rules compile on first use, which two threads must not do at once.")
    return parser


def _cut(block: list[str], kind: str, chars: int) -> Iterator[str]:
    whole = "\n".join(block).rstrip()
    # A list's items are often on different subjects, so fewer of them go together.
    wanted = chars * _LIST_SHARE if kind.endswith("list_open") else chars
    if len(whole) <= wanted:
        yield whole
        return
    # Each part of a table repeats its head, and each part of a code block its fences.
    head = tail = ""
    if kind == "table_open" and len(block[0] + block[1]) < chars // 2:
        head, block = f"{block[0]}\n{block[1]}\n", block[2:]
    elif kind == "fence" and len(block[0]) < chars // 4:
        fence = block[0].strip()[0] * 3
        closed = block[-1].strip().startswith(fence)
        head, tail = f"{block[0]}\n", f"\n{block[-1] if closed else fence}"
        block = block[1 : -1 if closed else None]
    text = "\n".join(block) + "\n"
    if kind == "paragraph_open":
        units = _SENTENCE_END.split(text)
    else:
        units = re.split(r"(?<=\n)(?=\S)" if kind.endswith("list_open") else r"(?<=\n)", text)
    room = max(chars - len(head), 1)
    for piece in _packed(
        (part for unit in units for part in _no_longer(unit, room)), min(room, wanted)
    ):
        yield head + piece.rstrip() + tail


def _no_longer(unit: str, chars: int) -> Iterator[str]:
    if len(unit) <= chars:
        yield unit
        return
    for line in unit.splitlines(keepends=True):
        # textwrap is quadratic in the length of one unbroken word.
        for at in range(0, len(line), 20 * chars):
            part = line[at : at + 20 * chars]
            yield from textwrap.wrap(part, chars, drop_whitespace=False, replace_whitespace=False)


def _packed(units: Iterable[str], chars: float) -> Iterator[str]:
    piece = ""
    for unit in units:
        if piece and len(piece) + len(unit) > chars:
            yield piece
            piece = ""
        piece += unit
    yield piece
