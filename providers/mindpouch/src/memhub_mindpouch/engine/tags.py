"""Tags, as Obsidian, Logseq and Dataview write them, and the settings that select notes by tag."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from memhub.search import Page, fold
from memhub_mindpouch.engine.links import without_links
from memhub_mindpouch.engine.privacy import without_code

_BRACKETED = re.compile(r"#\[\[([^][\n]{1,100})\]\]")
# A letter or a slash before the `#` makes it part of an address, as in `example.com/#money`.
_HASHED = re.compile(
    r"(?<![A-Za-z0-9&/\\#])(?:#[^\s!-,.:-@[-^`{-~\u2010-\u205e\u3000-\u303f！-？]++)++"
)
# The key `tags`, with its value and the lines that continue it. Logseq and Dataview add a colon.
_LISTED = re.compile(
    r"""^[ \t>{*_"'-]*+tags?["'*_ ]*+(?:::?+|[：=])(.*+(?:\n[ \t]++\S.*+|\n-[ \t].*+|\n\].*+)*+)"""
    r"|[\[(]tags?::([^\n]{1,300}?)[\])](?!\])",
    re.IGNORECASE | re.MULTILINE,
)


def tags_of(page: Page, prose: Iterable[str]) -> list[str]:
    """Return the tags in a note's `tags` property and in these pieces of its visible text."""
    text = "\n\n".join(each for each in prose if "#" in each or "::" in each)
    listed = [page.text("tags"), page.text("tag"), *_listed(page.header), *_listed(text)]
    return list(dict.fromkeys(filter(None, [*_split(listed), *_hashed(text)])))


def excluded_by(text: str, entries: Sequence[str]) -> set[str]:
    """Return the entries of `exclude` that name a tag anywhere in the text outside code.

    Comments and all properties count too, since a tag that is missed would show a hidden note.
    """
    if not entries:
        return set()
    text = without_code(text).replace("＃", "#")
    tags = [*_split(_listed(text)), *_hashed(text), *_hashed(_after_slashes(text))]
    return {entry for entry in entries if has_tag(tags, entry)}


def has_tag(tags: Iterable[str], wanted: str) -> bool:
    """Return True if one of the tags is the wanted one, or is nested under it."""
    wanted = plain_tag(fold(wanted).strip().removeprefix("tag:"))
    return any(f"{plain_tag(tag)}/".startswith(f"{wanted}/") for tag in tags)


def plain_tag(tag: str) -> str:
    """Return the tag in lower case, without its `#` or brackets."""
    return fold(tag).strip("#[]/ ")


def in_scope(path: str, tags: Sequence[str], scope: Sequence[str]) -> bool:
    """Return True if an entry of `scope` names one of the tags, or a folder that holds the path."""
    for entry in (fold(each.strip()).replace("\\", "/") for each in scope):
        folder = posixpath.normpath(entry).strip("/")
        if folder == "." or f"{fold(path)}/".startswith(f"{folder}/"):
            return True
        if not entry.endswith("/") and has_tag(tags, entry):
            return True
    return False


def _after_slashes(text: str) -> str:
    """Return the words such as `bills/#money` with their tags split off, skipping URLs."""
    words = (word for word in without_links(text).split() if "/#" in word)
    return " ".join(word.replace("/#", " #") for word in words if not re.search(r"\w[.:]\S", word))


def _listed(text: str) -> list[str]:
    return [line or inline for line, inline in _LISTED.findall(text)]


def _split(values: Iterable[str]) -> Iterator[str]:
    """Yield each item of these lists, and also each word of an item that has several."""
    for item in re.split(r"[][,;\n{}\"'“”‘’，、]", ",".join(values)):
        words = [word.strip("#*.") for word in item.split() if any(map(str.isalnum, word))]
        yield from [" ".join(words), *words] if "#" not in item.strip()[1:] else words


def _hashed(text: str) -> Iterator[str]:
    yield from _BRACKETED.findall(text)
    for tag in "".join(_HASHED.findall(without_links(text))).split("#"):
        # The underscores of `__#money__` are emphasis, and an emoji may follow without a space.
        word = re.split(r"[^\w/-]", tag)[0].rstrip("_-/")
        yield from (each for each in (word, tag) if each and not each.isdigit())
