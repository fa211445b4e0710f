"""Cutting Markdown into passages that can be quoted on their own."""

import re
import string
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

# Code comes first, so that comment marks inside it are left alone. A mark that is never closed
# hides the rest only if it opens a line: "use %%timeit" is prose.
_CODE_OR_COMMENT = re.compile(
    r"(^[ \t>]*(?:[-*+] |\d+[.)] )?(`{3,}+|~{3,}+)[^`\n]*+\n.*?(?:^[ \t>]*\2|\Z)|`[^`\n]+`)"
    r"|%%.*?%%|^%%\s.*|^<!--.*?(?:-->|\Z)|<!--(?:(?!<!--).)*?-->",
    re.DOTALL | re.MULTILINE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?]\s)|(?<=[。！？])")
# A footnote, or `[Ann]: yes`. With no address after it, it is text and defines no link.
_NOT_A_DEFINITION = re.compile(
    r"^( {0,3})\[(?=\^|[^]\n]{1,999}\]:[ \t]*+(?![<#])(?!\S*(?:/|\.[a-z]))\S)", re.MULTILINE
)
# Numbered steps, quotations, formulas and HTML.
_MUST_STAY_WHOLE = re.compile(r"\A\s*(?:[<>]|\$\$)|^\d+[.)] ", re.MULTILINE)
# Before a bullet or a "Name: value", or after a sentence. Other breaks only wrap a long line.
_LINE_BREAK = re.compile(
    r"\n(?=[-*+] |[^\s:][^\n:]{0,30}:[* ])|(?<=[.!?。])\n(?=\S)|\n(?=[A-ZÀ-Þ][^\n]{0,50}$)",
    re.MULTILINE,
)
_LONGEST_UNDERLINED_HEADING = 120
_LIST_SHARE = 0.4


@dataclass(frozen=True)
class Passage:
    """A paragraph, list, table, quotation or code block, as it was typed."""

    text: str
    headings: tuple[str, ...] = ()
    """The headings that it stands under, outermost first."""
    code: bool = False

    @property
    def lines(self) -> list[str]:
        """The bullets, table rows or lines that can be quoted alone, if there are several."""
        if self.code or _MUST_STAY_WHOLE.search(self.text):
            return []
        if self.text.startswith("|"):
            lines = self.text.split("\n")[2:]
        else:
            # A line that ends in a colon introduces the others, and is quoted with any of them.
            lines = [line for line in _LINE_BREAK.split(self.text) if not line.endswith(":")]
        return lines if len(lines) > 1 else []


def passages(body: str, chars: int = 1000, *, comments: bool = False) -> list[Passage]:
    """Return the blocks of a page's body, without `%%` or `<!--` comments unless asked.

    A block longer than about `chars` is cut between items, rows, lines or sentences. A heading
    with nothing under it is a passage of its own.
    """
    if not comments and ("%%" in body or "<!--" in body):
        body = _CODE_OR_COMMENT.sub(lambda match: match[1] or "", body)
    body = body.replace("\r\n", "\n").replace("\r", "\n")
    lines = body.split("\n")
    found: list[Passage] = []
    trail: dict[int, str] = {}
    bare: tuple[int, Passage] | None = None
    for kind, (start, end), level, title in _blocks(_NOT_A_DEFINITION.sub(r"\1(", body)):
        block = lines[start:end]
        if level and _is_prose_above_a_rule(block):
            kind, block = "paragraph_open", block[:-1]
        elif level:
            if bare and bare[0] >= level:
                found.append(bare[1])
            trail = {above: title for above, title in trail.items() if above < level}
            bare = level, Passage(block[0].strip()[:chars], tuple(trail.values()))
            trail[level] = title[:200]
            continue
        bare = None
        code = kind in ("fence", "code_block")
        pieces = _cut(block, kind, chars)
        found += (Passage(text, tuple(trail.values()), code) for text in pieces if text.strip())
    return [*found, bare[1]] if bare else found


def _is_prose_above_a_rule(heading: list[str]) -> bool:
    """Return True for a paragraph that Markdown reads as a heading, as `---` is below it."""
    text = heading[0].strip()
    is_sentence = text.endswith((".", "。")) or len(text) > _LONGEST_UNDERLINED_HEADING
    return len(heading) > 2 or (len(heading) == 2 and is_sentence)


class _Outline(list[Any]):
    """Stands in for the parser's list of tokens, and keeps only the outermost blocks.

    Keeping a token for every cell of a table would take far more memory than its text.
    """

    def __init__(self) -> None:
        self.blocks: list[tuple[str, list[int], int, str]] = []
        """The kind of each, its range of lines, and for a heading its level and title."""
        self._open: list[Token] = []

    def append(self, token: "Token") -> None:
        # The parser fills in a token after it has appended it.
        if token.level == 0:
            self.close_block()
        if len(self._open) < 2:
            self._open.append(token)

    def close_block(self) -> None:
        if self._open and (first := self._open[0]).map and first.type != "hr":
            is_heading = first.type == "heading_open"
            heading = (int(first.tag[1]), self._open[1].content) if is_heading else (0, "")
            self.blocks.append((first.type, first.map, *heading))
        self._open = []


def _blocks(body: str) -> list[tuple[str, list[int], int, str]]:
    parser, outline = _parser(), _Outline()
    parser.block.parse(body.replace("\0", "\ufffd"), parser, {}, outline)
    outline.close_block()
    return outline.blocks


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable("table")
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
        closed = block[-1].strip().startswith(fence) and len(block[-1]) < chars // 4
        head, tail = f"{block[0]}\n", f"\n{block[-1] if closed else fence}"
        block = block[1 : -1 if closed else None]
    text = "\n".join(block) + "\n"
    if kind == "paragraph_open":
        units = _SENTENCE_END.split(text)
    else:
        units = re.split(r"(?<=\n)(?=\S)" if kind.endswith("list_open") else r"(?<=\n)", text)
    room = max(chars - len(head), 1)
    for piece in _packed(
        (part for unit in units for part in _split_to_fit(unit, room)), min(room, wanted)
    ):
        yield head + piece.rstrip() + tail


def _split_to_fit(unit: str, chars: int) -> Iterator[str]:
    if len(unit) <= chars:
        yield unit
        return
    for line in unit.splitlines(keepends=True):
        start = 0
        while len(line) - start > chars:
            piece = line[start : start + chars]
            # Half a key would not be masked, so not even an unspaced script is cut inside one.
            end = piece.rfind(" ") + 1 or len(piece.rstrip(string.printable)) or chars
            yield piece[:end]
            start += end
        yield line[start:]


def _packed(units: Iterable[str], chars: float) -> Iterator[str]:
    piece = ""
    for unit in units:
        if piece and len(piece) + len(unit) > chars:
            yield piece
            piece = ""
        piece += unit
    yield piece
