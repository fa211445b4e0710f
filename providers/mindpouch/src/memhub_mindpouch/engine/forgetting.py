"""Finding a text in the vault, and deleting the captured files that hold it."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import memhub
from memhub import Phrase, Trace, history
from memhub.search import LearnedCues, Page, Scan, parse_page, scan
from memhub_mindpouch.engine import corrections, files
from memhub_mindpouch.engine.attachments import Canvas
from memhub_mindpouch.engine.layout import SUFFIXES
from memhub_mindpouch.engine.links import links_in, name_of, without_suffix
from memhub_mindpouch.engine.note import LARGEST_NOTE, RETIRED, Note
from memhub_mindpouch.engine.vault import Result, Vault
from memhub_mindpouch.engine.view import View

# Every captured file has these, so their names and values must not count as a match.
_BOOKKEEPING = frozenset(
    {"mindpouch", "version", "id", "created", "changed", "reviewed", "status", "store", "home"}
    | {"kind", "answers", "superseded_digests", "retracted_from", "audience", "decided", "result"}
    | {"said", "chat", "compared", "replaces", "contradicted_digests"}
)
_ID_IN_NAME = re.compile(r"\b[nmqpr]-[0-9a-f]{8,12}\b( again)*")
_OWN = "Your own note, which memhub never edits."
_ONLY_COPY = "It is the only copy of a note of yours that was merged into it. Edit it."
_DERIVED = "It was saved from a message that holds the text. Forgetting retracts it."
_DERIVED_AND_CLOSED = "It was saved from a message that holds the text, and is retracted."
_EXCERPT_CHARS = 200
_INDEXED = "The index of those notes. It holds the text for as long as they do."


@dataclass(frozen=True)
class _Captured:
    """A file that Mindpouch wrote. It is read from disk, as the index leaves out hidden files."""

    path: str
    kind: str
    page: Page

    @property
    def texts(self) -> list[str]:
        properties = map(self.page.text, sorted(set(self.page.properties) - _BOOKKEEPING))
        comments = re.findall(r"^\s*#.*", self.page.header, re.MULTILINE)
        name = _ID_IN_NAME.sub("", without_suffix(os.path.basename(self.path)))
        titled = f"{self.page.text('title')}: {self.page.body}"
        return [self.page.body, *properties, *comments, name, titled]

    @property
    def digest(self) -> str:
        return Trace.digest_of(self.path, *self.texts)

    @property
    def audience(self) -> memhub.Audience | None:
        stored = self.page.properties.get("audience")
        is_reviewed = self.page.text("reviewed").lower() == "true"
        return memhub.Audience.from_json(stored) if stored and not is_reviewed else None

    @property
    def is_closed(self) -> bool:
        return self.page.text("status").lower() in (*RETIRED, "dropped", "rejected")

    def trace(self, vault: Vault, excerpt: str) -> Trace:
        return Trace(
            str(vault.root / self.path),
            excerpt,
            state="retracted" if self.is_closed else "found",
            source=self.path,
            digest=self.digest,
            audience=self.audience,
        )


def find(vault: Vault, query: str, hidden: bool = False) -> Result:
    """List the files that hold a text. With --hidden, your excluded and private notes too."""
    phrase, captured = Phrase(query), _captured(vault)
    erasable = _erasable(vault, captured, phrase)
    traces = [
        each.trace(vault, phrase.excerpt(next(filter(phrase.is_in, each.texts), "")))
        for each in erasable
    ]
    traces += [
        replace(
            each.trace(vault, " ".join(each.page.body.split())[:_EXCERPT_CHARS]),
            state="remains",
            advice=_DERIVED_AND_CLOSED if each.is_closed else _DERIVED,
            source="" if each.is_closed else each.path,
            selectable=not each.is_closed,
        )
        for each in _derived(vault, captured, phrase)
    ]
    if not hidden:  # A captured note may be excluded too, and then it gets no excerpt.
        shown = _indexed(vault, [each.source for each in traces if each.source])
        traces = [each if each.source in shown else replace(each, excerpt="") for each in traces]
    skipped = {each.path for each in captured if not _is_only_copy(vault, each)}
    merged = {each.path for each in captured} - skipped
    holders, unread = _search_others(vault, phrase, skipped)
    recalled = _indexed(vault, list(holders))
    traces += [
        Trace(
            str(vault.file(path)),
            # The index leaves out the private parts of a note.
            phrase.excerpt(text if hidden else vault.ask(partial(_indexed_text, path))),
            state="remains",
            advice=_ONLY_COPY if path in merged else _OWN,
            source=path if path in recalled else "",
        )
        for path, text in holders.items()
        if hidden or path in recalled
    ]
    traces += [Trace(file, state="unchecked", advice=why) for file, why in unread.items() if hidden]
    if _with_cues(vault, phrase):
        traces.append(Trace(str(LearnedCues(vault.host).folder), is_copy=True))
    if recalled:
        traces.append(
            Trace(str(vault.collection.index.path), state="remains", advice=_INDEXED, is_copy=True)
        )
    elif erasable:
        traces.append(Trace(str(vault.collection.index.path), is_copy=True))
    return {
        "traces": [asdict(t) | {"audience": t.audience and t.audience.to_json()} for t in traces]
    }


def erase(vault: Vault, query: str, digests: Sequence[str] = ()) -> Result:
    """Delete the files that `find` listed with these digests, or retract them if only derived."""
    with vault.writing():
        phrase, captured = Phrase(query), _captured(vault)
        paths = [each.path for each in _erasable(vault, captured, phrase) if each.digest in digests]
        for each in _derived(vault, captured, phrase):
            if each.digest in digests and not each.is_closed:
                corrections.retire(vault, each.path, "discarded")
        for path in paths:
            (vault.root / path).unlink(missing_ok=True)
    remove_cues(vault, query)
    vault.update()  # Also drops what the index still has of notes that were edited since.
    vault.collection.index.purge()
    return {"paths": paths}


def remove_cues(vault: Vault, query: str) -> Result:
    """Delete the learned cues that hold a text, and those of the notes that hold it."""
    digests = _with_cues(vault, Phrase(query))
    LearnedCues(vault.host).remove(digests)
    vault.collection.reload_cues(digests)
    return {"removed": len(digests)}


def _with_cues(vault: Vault, phrase: Phrase) -> set[str]:
    """Return the digests whose learned cues hold the phrase, or whose note does."""
    cues = LearnedCues(vault.host)
    if not (digests := cues.digests()):
        return set()

    def holders(view: View) -> set[str]:
        notes = (note for note in view.having("note") if note.cue_digest in digests)
        return {note.cue_digest for note in notes if phrase.is_in(_indexed_text(note.path, view))}

    return vault.ask(holders) | {each for each in digests if any(map(phrase.is_in, cues(each)))}


def hidden(vault: Vault, paths: Sequence[str] = ()) -> Result:
    """List those of these notes that are gone, excluded, private or retracted."""

    def visible(view: View) -> set[str]:
        notes = view.load(vault.layout.file(path) for path in paths if vault.is_note(path))
        return {
            each.path for each in map(view.cite, notes) if each.kind and each.status not in RETIRED
        }

    return {"paths": sorted(set(paths) - vault.ask(visible))}


def _erasable(vault: Vault, captured: list[_Captured], phrase: Phrase) -> list[_Captured]:
    """Return the files that hold the phrase, and the relationships and proposals that name them."""
    holders = [
        each
        for each in captured
        if any(map(phrase.is_in, each.texts)) and not _is_only_copy(vault, each)
    ]
    names = {name_of(each.path) for each in holders}
    dependents = [
        each
        for each in captured
        if each.kind in ("relationship", "proposal")
        and names & {name_of(link) for link in links_in(each.page.header)}
    ]
    return list({each.path: each for each in (*dependents, *holders)}.values())


def _derived(vault: Vault, captured: list[_Captured], phrase: Phrase) -> list[_Captured]:
    """Return the notes that lack the phrase, but were saved from a message that holds it."""
    notes = [e for e in captured if e.kind == "note" and not any(map(phrase.is_in, e.texts))]
    saved = {e.path: (e.page.body, e.page.text("quote")) for e in notes if e.page.body.strip()}
    found = history.saved_from(vault.host.home, phrase, saved)
    return [each for each in notes if each.path in found]


def _is_only_copy(vault: Vault, file: _Captured) -> bool:
    """Return True for a merged note if the person has deleted one of their own originals.

    The merged note may then be the only copy of what they wrote.
    """
    return any(
        not _ID_IN_NAME.search(link) and not (vault.root / f"{link}.md").exists()
        for link in links_in(file.page.text("supersedes"))
    )


def _captured(vault: Vault) -> list[_Captured]:
    """Return every file that Mindpouch wrote. No other file may be deleted."""
    found = []
    folder = vault.root / vault.settings.capture_dir
    for file in sorted([*folder.rglob("*.[mM][dD]"), *folder.rglob(".memhub-*.tmp")]):
        path = file.relative_to(vault.root).as_posix()
        if not files.is_writable(vault, path) or (text := _text(file)) is None:
            continue
        # A writer that is killed leaves its temporary file.
        if file.suffix == ".tmp" or files.was_written_by_mindpouch(vault, path):
            found.append(_Captured(path, files.kind_of(vault, path), parse_page(text)))
    return found


def _search_others(
    vault: Vault, phrase: Phrase, captured: set[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Search the person's notes, and any other file under `capture_dir`.

    Return the text of each path that holds the phrase, and why each other file could not be read.
    """
    holders, unread = {}, {}
    for label, root in vault.layout.roots.items():
        if not root.is_dir():
            unread[str(root)] = "The vault is missing."
            continue
        found = _scan(root, "" if label else vault.settings.capture_dir)
        unread |= found.problems
        paths = [vault.layout.path_of(file) for file in sorted(found.files)]
        pdfs = {path for path in paths if path.lower().endswith(".pdf")}
        # Reading every PDF again could take hours, so the index answers for them.
        pdf_texts = {path: vault.ask(partial(_indexed_text, path)) for path in pdfs}
        if unknown := sum(not text for text in pdf_texts.values()):
            unread[str(root)] = f"It has PDFs that are not indexed, and so not searched: {unknown}."
        for path in paths:
            file = vault.file(path)
            # Closing the index's file would drop this process's SQLite locks on it.
            if path in captured or str(file).startswith(str(vault.collection.index.path)):
                continue
            if (text := pdf_texts[path] if path in pdfs else _text(file)) is None:
                unread[str(file)] = "It cannot be read, or is too large."
            elif any(map(phrase.is_in, (vault.layout.split(path)[1], f"{name_of(path)}: {text}"))):
                holders[path] = text
    return holders, unread


def _scan(root: Path, capture_dir: str) -> Scan:
    return scan(
        root,
        keep=lambda path: path.lower().endswith(SUFFIXES) or path.startswith(f"{capture_dir}/"),
        enter=lambda path: not os.path.basename(path).startswith(".") or path.endswith(".trash"),
    )


def _indexed_text(path: str, view: View) -> str:
    return "\n".join(row.text for row in view.rows(Note(path)))


def _indexed(vault: Vault, paths: list[str]) -> set[str]:
    """Return those of these paths that are in the index, and so may be recalled."""
    if not (paths := list(filter(vault.is_note, paths))):
        return set()
    vault.put(paths)
    notes = vault.ask(lambda view: view.having(*(f"name:{name_of(path)}" for path in paths)))
    return {note.path for note in notes if note.kind}.intersection(paths)


def _text(file: Path) -> str | None:
    """Return a file's text, or None if it cannot be read or is too large."""
    try:
        is_note = file.is_file() and file.stat().st_size <= LARGEST_NOTE
        text = memhub.read_text(file) if is_note else None
    except OSError:
        return None
    if text and file.suffix.lower() == ".canvas":
        with suppress(memhub.MemhubError):  # As JSON, its line ends and accents may be escaped.
            return "\n".join([text, *Canvas(text).cards])
    return text
