"""Merging two notes into a new one that keeps all of their text and properties."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

import memhub
from memhub.search import Page, parse_page, passages
from memhub_mindpouch.engine import capture, files
from memhub_mindpouch.engine.links import without_suffix
from memhub_mindpouch.engine.note import NEVER_SHOWN, Note, digest, shows_comments
from memhub_mindpouch.engine.vault import Vault

_JOINED = ("title", "alias", "aliases", "tag", "tags")
_RESERVED = (*NEVER_SHOWN, "created", "reviewed")
_TITLE = re.compile(r"\A\s*# +(.*)")
_KEY = re.compile(r"""["']?([^#\n].*?)["']?[ \t]*:(?=\s|\Z)""")


def merge(vault: Vault, originals: Sequence[Note]) -> tuple[str, str]:
    """Write the merged note, and return its id and its path. Raises if that would lose anything."""
    texts = [memhub.read_text(vault.root / note.path) for note in originals]
    pages = list(map(parse_page, texts))
    kinds = [files.kind_of(vault, note.path) for note in originals]
    names = list(dict.fromkeys(name for note in originals for name in note.names))
    # A first heading that is one of the names is kept as the title or as an alias.
    bodies = [
        _TITLE.sub(lambda found: "" if found[1].strip() in names else found[0], page.body)
        for page in pages
    ]
    shown = list(map(shows_comments, pages, kinds))
    visible = set().union(*map(_visible_lines, bodies, shown))
    candidates = (_interleaved(*order) for order in (bodies, bodies[::-1]))
    body = next((each for each in candidates if _visible_lines(each, all(shown)) == visible), None)
    header = "".join(_other_properties(originals, pages, kinds))
    if body is None or any(page.warning for page in (*pages, parse_page(f"---\n{header}---\n"))):
        raise memhub.MemhubError(
            f"{originals[0].path} and {originals[1].path} cannot be merged without changing what "
            "they say. Merge them by hand, or reject the proposal."
        )
    if vault.host.mask(f"{header}\n{body}") != f"{header}\n{body}":
        raise memhub.MemhubError("A note holds a key, which is never copied. Merge them by hand.")
    title = min((note.names[0] for note in originals if note.names), key=len, default="")
    tags = (tag for page in pages for tag in page.values("tags") + page.values("tag"))
    digests = list(map(digest, texts))
    properties: files.Properties = {
        "title": title,
        "aliases": [name for name in names if name != title],
        "tags": list(dict.fromkeys(tags)),
        # The merged note adds nothing, so it counts as reviewed if both originals do.
        "reviewed": all(note.status == "yours" for note in originals),
        "comments": "" if all(shown) else "hidden",
        "supersedes": [files.link_to(note) for note in originals],
        "superseded_digests": digests,
    }
    id = capture.id_of(*(note.path for note in originals), *digests)
    return id, capture.save(vault, id, title or body, properties, body, header=header)["path"]


def _interleaved(first: str, second: str) -> str:
    """Return the paragraphs of both texts in their order, with those that they share once."""
    ours, theirs = (re.split(r"\n[ \t]*\n", text.strip("\n")) for text in (first, second))
    merged: list[str] = []
    for change, start, end, *other in SequenceMatcher(None, ours, theirs).get_opcodes():
        merged += ours[start:end] + ([] if change == "equal" else theirs[slice(*other)])
    return "\n\n".join(merged).strip("\n")


def _visible_lines(body: str, comments: bool) -> set[tuple[tuple[str, ...], bool, str]]:
    """Return each line that recall could show, with its headings and whether it is code."""
    return {
        (block.headings, block.code, line.strip())
        for block in passages(body, 3 * len(body) + 10, comments=comments)
        for line in block.text.splitlines()
        if line.strip() and (block.code or not re.match(r"#+ ", line))
    }


def _other_properties(
    originals: Sequence[Note], pages: Sequence[Page], kinds: Sequence[str]
) -> Iterator[str]:
    """Yield the properties of both notes as they were typed, apart from the names and tags.

    One whose key is taken gets its note's name after the key, as in `cost (Mower): 45`.
    """
    taken: dict[str, object] = dict.fromkeys(_RESERVED)
    for note, page, kind in zip(originals, pages, kinds, strict=True):
        for lines in filter(str.strip, re.split(r"\n(?=[^\s-])", page.header)):
            if not (found := _KEY.match(lines)):
                yield f"{lines.rstrip()}\n"
                continue
            key, value = found[1].lower(), page.properties.get(found[1].lower())
            if key in _JOINED or (kind and key in _RESERVED) or taken.get(key) == value:
                continue
            if key in taken:
                name = " ".join(re.findall(r"\w+", without_suffix(note.path)))
                lines = f"{found[1]} ({name}):{lines[found.end() :]}"
            taken.setdefault(key, value)
            yield f"{lines.rstrip()}\n"
