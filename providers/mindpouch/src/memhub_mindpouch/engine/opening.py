"""Opening a note or a section by its label.

The text comes from the index, never from a path that the caller gave. So nothing can be opened
that a search could not find: no hidden note, no comment, and no file outside the vaults.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import memhub
from memhub.search import fold
from memhub_mindpouch import labels
from memhub_mindpouch.engine import reconciling
from memhub_mindpouch.engine.lookup import described
from memhub_mindpouch.engine.note import Note
from memhub_mindpouch.engine.vault import Result, Vault
from memhub_mindpouch.engine.view import View

_MOST_CHARS = 8000
_LONGEST_LABEL = 2000
_MOST_SECTIONS = 30
# Where a note's name may end: at a heading, or at the remarks in brackets.
_NAME_END = re.compile(r"$| [›>] |#| (?=\()")


def open_note(vault: Vault, note: str, start: int = 0) -> Result:
    """Give the text of a note or a section, named by its label, path or title."""
    if len(note) > _LONGEST_LABEL:
        raise memhub.MemhubError("`note` is too long for a label. Give the note's path.")
    label = " ".join(note.split()).removesuffix(f": {labels.HINT}")
    gone = reconciling.retire_missing(vault)

    def opened(view: View) -> Result | memhub.MemhubError:
        # An error may name a note's sections, so it is returned, and `ask` checks that it is
        # current.
        try:
            found, rest = _note_of(view, label)
            if view.is_outdated(found) or found.path in gone:
                raise memhub.MemhubError(f"{found.path} is out of date. Search instead.")
            return described(view, found) | _text(view, found, _section(found, rest), max(start, 0))
        except memhub.MemhubError as error:
            return error

    if isinstance(result := vault.ask(opened), memhub.MemhubError):
        raise result
    return result


def passages(vault: Vault, note: str, section: str = "") -> Result:
    """List the passages of a note or a section, if it may be recalled. The hub pins these."""
    gone = reconciling.retire_missing(vault)

    def listing(view: View) -> list[Result] | memhub.MemhubError:
        if not vault.is_note(note) or vault.layout.is_search_only(note) or note in gone:
            return []
        (found,) = map(view.cite, view.load([vault.layout.file(note)]))
        if not view.is_current(found):
            return []
        try:
            ids = [id for id, _ in _passages(view, found, _section(found, section))]
        except memhub.MemhubError as error:
            return error
        rows = view.reader.rows(ids)
        return [view.block(rows[id]) | {"lane": found.status} for id in ids]

    if isinstance(result := vault.ask(listing), memhub.MemhubError):
        raise result
    return {"blocks": result}


def _note_of(view: View, label: str) -> tuple[Note, str]:
    """Return the note that a label names, and the rest of the label."""
    if link := re.fullmatch(r"!?\[\[([^|]*)(?:\|.*)?\]\]", label):
        label = link[1]
    cuts = [
        (text[: end.start()].removeprefix("./"), text[end.end() :])
        for text in dict.fromkeys([label, label.removeprefix("- ")])
        for end in reversed(list(_NAME_END.finditer(text))[:20])
    ]
    for name, rest in cuts:
        with suppress(memhub.MemhubError):
            return view.named(name), rest
    # A label is one line with single spaces, which a file's name need not be.
    rests = dict(cuts)
    for file in view.reader.find(["note"]).get("note", ()):
        name = " ".join(view.path_of(file).split())
        if name in rests and (note := view.load([file])[0]).is_note:
            return view.cite(note), rests[name]
    return view.named(cuts[-1][0]), cuts[-1][1]


def _section(note: Note, rest: str) -> str:
    """Return the full heading that the rest of a label names, or "" for the whole note."""
    trails = dict.fromkeys(trail for each in note.headings.values() for trail in _trails(each))
    # Remarks follow the heading, and either may hold brackets.
    ends = [len(rest), *(found.start() for found in re.finditer(r"(?:^| )\(", rest))]
    for end in sorted(ends, reverse=True):
        wanted = _plain(rest[:end])
        if not wanted or wanted in map(_plain, note.names):
            return ""
        exact = [trail for trail in trails if " ".join(trail.split()) == rest[:end]]
        alike = [trail for trail in trails if _plain(trail) == wanted]
        below = [trail for trail in trails if _plain(trail).endswith(f" › {wanted}")]
        if found := exact or alike or below:
            return found[0]
    sections = "; ".join(list(trails)[:_MOST_SECTIONS]) or "none"
    raise memhub.MemhubError(f"{note.path} has no section {rest[:200]!r}. It has: {sections}.")


def _plain(heading: str) -> str:
    return " ".join(fold(re.sub(r"#| > ", " › ", heading)).split())


def _trails(heading: str) -> Iterator[str]:
    """Yield the full heading of each section around this one, and then its own."""
    titles = heading.split(" › ") if heading else []
    return (" › ".join(titles[: end + 1]) for end in range(len(titles)))


def _text(view: View, note: Note, section: str, start: int) -> Result:
    """Return as many whole passages as fit, from the one numbered `start`."""
    passages = _passages(view, note, section)
    parts: list[str] = []
    room, above = _MOST_CHARS, ""
    for id, heading in passages[start:]:
        text = view.reader.rows([id])[id].text
        text = f"## {heading or note.title}\n\n{text}" if heading != above else text
        if (room := room - len(text) - 2) < 0 and parts:
            break
        parts.append(text)
        above = heading
    result: Result = {"text": "\n\n".join(parts)}
    if (end := start + len(parts)) < len(passages):
        later = dict.fromkeys(heading for _, heading in passages[end:] if heading)
        result |= {"nextStart": end, "sectionsLeft": list(later)[:_MOST_SECTIONS]}
    return result


def _passages(view: View, note: Note, section: str) -> Sequence[tuple[int, str]]:
    """Return the id and the heading of each passage in a section or its subsections."""
    found, heading = [], ""
    for position, id in enumerate(view.ids(note)):
        heading = note.headings.get(str(position), heading)
        if not section or f"{heading} › ".startswith(f"{section} › "):
            found.append((id, heading))
    return found
