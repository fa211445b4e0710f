"""Turning Markdown into the entries of a collection."""

import re
from collections.abc import Sequence
from pathlib import Path

from memhub.api.files import read_text
from memhub.search.formats.frontmatter import Page, parse_page
from memhub.search.formats.markdown import Passage, passages
from memhub.search.store.documents import Document, Entry, text_digest
from memhub.search.text.names import is_relation, stated_relations

_LEAD = re.compile(r"(?:[-*] )?\*\*([^*\n]{1,40}?)(?::\*\*|\*\*:)")
_DATE = re.compile(r"(?:19|20)\d\d-[01]\d-[0-3]\d")
_LINK_TARGET = re.compile(r"(?<=\])\(\w{2,9}://[^\s)]{1,2000}\)")
_NAME_PROPERTIES = ("aliases", "alias", "nickname", "relation", "relationship")
_MARKUP = re.compile(r"\w{2,9}://\S+|[][*`|]+|-{3,}")


def entry_for(
    passage: Passage,
    names: Sequence[str] = (),
    context: str = "",
    date: str = "",
    *,
    by_line: bool = False,
) -> Entry:
    """Return the entry for a passage of a document with these names. The first is its title.

    `context` is any other text to find it by, such as tags, and `date` the day that it is about.
    With `by_line`, each line of a list or table is also matched, and quoted, on its own.
    """
    text = passage.text if passage.code else _LINK_TARGET.sub("", passage.text)
    headings = [heading for heading in passage.headings if heading not in names]
    # A file's name may be only a slug of its first heading.
    title = (
        passage.headings[0]
        if passage.headings and passage.headings[0] in names
        else "".join(names[:1])
    )
    lead = _LEAD.match(text)
    fields = {
        "title": title,
        "context": " ".join([*(name for name in names if name != title), *headings, context]),
        "lead": lead[1] if lead else "",
        "text": text[lead.end() :] if lead else text,
    }
    subject = ". ".join(each for each in (title, *headings) if _names_a_subject(each))
    lines = {line: _meaning(subject, line) for line in passage.lines} if by_line else {}
    return Entry(fields, passage.text, _meaning(subject, text), date, lines)


def names_of(page: Page, titles: Sequence[str]) -> list[str]:
    """Return `Document.names` for a page: its titles, its aliases and the relations it states."""
    aliases = [name for key in _NAME_PROPERTIES for name in page.values(key)]
    stated = [value for key in page.properties if key != "cues" for value in page.values(key)]
    opening = next((line for line in page.body[:500].split("\n") if line.strip()[:1].isalpha()), "")
    return list(
        dict.fromkeys(
            filter(
                None,
                [*titles, *aliases, *filter(is_relation, stated[:100]), *stated_relations(opening)],
            )
        )
    )


def _meaning(subject: str, text: str) -> str:
    return " ".join(_MARKUP.sub(" ", f"{subject}: {text}" if subject else text).split())


def _names_a_subject(title: str) -> bool:
    """Return True if the title has a letter and no date.

    A date or a number as a name would make all the passages of one day look alike.
    """
    return any(map(str.isalpha, title)) and not _DATE.search(title)


def read_markdown(path: str) -> Document:
    """Read a Markdown file as one entry for each passage, as a `Collection` does by default."""
    page = parse_page(text := read_text(file := Path(path)))
    blocks = passages(page.body)
    heading = re.match(r"\s*# +(.{1,200})", page.body)
    shown = heading and any(heading[1].strip() in block.headings for block in blocks)
    titles = [page.text("title"), heading[1].strip() if heading and shown else "", file.stem]
    names = list(dict.fromkeys(filter(None, [*titles, *page.values("aliases")])))
    day = _DATE.search(file.stem) or _DATE.match(page.text("date"))
    context = f"{page.text('tags')} {file.parent.name}"
    entries = [entry_for(block, names, context, day[0] if day else "") for block in blocks]
    return Document(
        entries,
        problem=page.warning,
        names=names_of(page, names),
        cues=page.values("cues"),
        digest=text_digest(text),
    )
