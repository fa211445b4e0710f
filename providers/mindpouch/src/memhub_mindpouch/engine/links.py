"""Wikilinks and Markdown links, and the names that they are looked up by."""

import posixpath
import re
from urllib.parse import unquote

from memhub.search import fold

PLACEHOLDER = re.compile(r"\{\{[^{}\n]*\}\}|<%[^%\n]*%>")
"""A template's placeholder, such as `{{date}}`."""
_INLINE_CODE = re.compile(r"`[^`\n]+`")
_WIKILINK = re.compile(r"\[\[([^][|#\n]{0,300})(?:#[^][|\n]{0,300})?(?:\|[^][\n]{0,300})?\]\]")
_MARKDOWN_LINK = re.compile(
    r"\]\((?:<([^>\n]{1,300})>|((?:[^()\s]|\([^()\s]*\)){1,300}))[^)\n]{0,99}\)"
)


def name_of(link: str) -> str:
    """Return the lower-case file name by which a link or a path is looked up."""
    return fold(posixpath.basename(without_suffix(link))).strip()


def without_suffix(path: str) -> str:
    return path[:-3] if path[-3:].lower() == ".md" else path


def links_in(text: str) -> list[str]:
    """Return the targets of the wikilinks and the local Markdown links in a text."""
    if "[" not in text:
        return []
    text = _INLINE_CODE.sub("", text)
    # In a table, the bar before a link's alias is escaped.
    found = [link.rstrip("\\") for link in _WIKILINK.findall(text)]
    addresses = (angled or bare for angled, bare in _MARKDOWN_LINK.findall(text))
    found += [unquote(each.partition("#")[0]) for each in addresses if ":" not in each]
    return [link.strip() for link in found if link.strip() and not PLACEHOLDER.search(link)]


def without_links(text: str) -> str:
    """Return the text without wikilinks, link addresses or inline code."""
    return _WIKILINK.sub(" ", _MARKDOWN_LINK.sub("]", _INLINE_CODE.sub(" ", text)))
