"""Detecting `private: true` in a note. It is parsed more loosely than YAML, to miss no case."""

import re

from memhub.search import Page, parse_page

_YES = r"""["'\[*-]*+\s*+(?:true|yes|on|y|1)\b"""
_NO = ("", "false", "no", "off", "n", "0", "null", "~", "none")
_MOST_HEADERS = 5

_IN_HEADER = re.compile(rf"""^[ \t{{-]*+["']?private["']?[ \t]*+[:=：]++\s*+{_YES}""", re.I | re.M)
# `private: true` alone on a line, as in frontmatter that was put below a heading.
_ALONE = re.compile(
    rf"""^[ \t>%<!#+-]{{0,20}}["']?private["']?[ \t]*[:=：][ \t]*+{_YES}["' \t%>-]*+(?:#.*)?$""",
    re.I | re.M,
)
# The `private::` field of Logseq and Dataview, anywhere in a line. `private::Name` is source code.
_FIELD = re.compile(
    rf"(?<![\w:/-])[*_]{{0,2}}private[*_]{{0,2}}[ \t]?::(?:{_YES}|[ \t]+([^\s\])]+))", re.I
)
_FENCE = re.compile(r"[ \t]*+(`{3,}+|~{3,}+)([^`]*)")
_INLINE_CODE = re.compile(r"`[^`\n]++`")


def is_private(text: str, captured: bool = False) -> bool:
    """Return True if the text is marked private, as with `private: true` or `private:: true`.

    The agent wrote the body of a `captured` file, so nothing in it counts as frontmatter.
    """
    if "private" not in text.lower():
        return False
    rest = text = text.replace("\r\n", "\n").replace("\r", "\n")
    # A template or a merge often leaves one block of properties after another.
    for _ in range(1 if captured else _MOST_HEADERS):
        page = parse_page(rest)
        if _IN_HEADER.search(_top(rest, page)) or _means_yes(page.text("private")):
            return True
        if not page.header or not (rest := page.body).lstrip().startswith("---"):
            break
    prose = without_code(text)
    fields = (found[1] or "true" for found in _FIELD.finditer(prose))
    return any(map(_means_yes, fields)) or bool(not captured and _ALONE.search(prose))


def without_code(text: str) -> str:
    """Return the text without fenced code blocks and inline code.

    An unclosed block is kept, since a `private: true` or an excluded tag may follow its fence.
    """
    kept: list[str] = []
    opening, start = "", 0
    for line in text.split("\n"):
        kept.append(line)
        if not (fence := _FENCE.fullmatch(line)):
            continue
        if not opening:
            opening, start = fence[1], len(kept) - 1
        elif fence[1].startswith(opening) and not fence[2].strip():
            opening, kept[start:] = "", []
    return _INLINE_CODE.sub("", "\n".join(kept))


def _means_yes(value: str) -> bool:
    """Return True for anything but a plain no, since whoever typed `ture` or `ja` meant yes."""
    return value.lower().partition(" #")[0].strip("\"'[]*.,; ") not in _NO


def _top(text: str, page: Page) -> str:
    """Return the part of the text with the properties, even if a `---` line is wrong."""
    if page.header and not page.body.startswith(page.header):
        return page.header
    top = text[:5000].lstrip()
    if top.startswith(("--", "—", "+++")):
        return top.partition("\n---")[0]
    first = top.partition("\n\n")[0]
    return first if "\n---" in first or ":" in first[:20] else ""
