"""Reading one file of a vault into a document for the index."""

import calendar
import posixpath
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import memhub
from memhub import search
from memhub.search import Document, Entry, Page, Passage, passages
from memhub_mindpouch.engine import apps, attachments, checkboxes, note, tags
from memhub_mindpouch.engine.dates import ISO_DAY, DateStyle, NoteDates
from memhub_mindpouch.engine.days import day_of, period_of, series_of
from memhub_mindpouch.engine.links import PLACEHOLDER, links_in, name_of, without_suffix
from memhub_mindpouch.engine.note import NEVER_SHOWN, digest
from memhub_mindpouch.engine.privacy import is_private
from memhub_mindpouch.engine.properties import listing_keys, properties_of
from memhub_mindpouch.settings import MindpouchSettings

_MOST_TAGS = 50
_YES = ("true", "yes", "on", "y", "1")
_FALSE = re.compile(r"(?:confirmed[ _-])?false")
_DATA_URL = re.compile(r"data:[\w/+.-]{1,60};base64,[A-Za-z0-9+/=]+")
# Obsidian shows the results of these blocks, and never their own text.
_QUERY_BLOCK = re.compile(r"```(?:dataview|dataviewjs|tasks|query|base)\n")
_LOGSEQ_ALIAS = re.compile(r"\s*(?:- )?(?:[\w-]+:: .*\n *)*alias:: (.*)")
_NAMING = ("title", "alias", "aliases", "tag", "tags", "created", "date")
_BOOKKEEPING = ("cssclass", "cssclasses", "modified", "updated", "private", "reviewed", "publish")


def read(
    file: Path,
    label: str,
    inner: str,
    settings: MindpouchSettings,
    style: DateStyle,
    boxes: apps.Boxes,
) -> Document:
    """Return the document for a file, given its vault's label and its path inside that vault."""
    if (name := posixpath.basename(apps.without_icloud_marks(inner))) != file.name:
        fix = "In Finder, choose Keep Downloaded for the vault."
        return Document(problem=f"{name} is in iCloud and not downloaded, so it is not read. {fix}")
    if apps.is_conflict_copy(inner):
        return Document(problem="It is a sync conflict's copy, so it is not read.")
    reading = _Reading(file, label, inner, settings, style)
    limit = attachments.LARGEST_PDF if attachments.is_pdf(inner) else note.LARGEST_NOTE
    if (size := reading.stat.st_size) > limit:
        raise memhub.MemhubError(
            f"It was skipped: it is {size / 1e6:,.0f} MB, and the limit is "
            f"{limit // 10**6} MB. Split it, or add it to `exclude`."
        )
    return reading.attachment() if attachments.is_attachment(inner) else reading.markdown(boxes)


class _Reading:
    """Collects one file's index keys, and in `data` the fields of its `Note`."""

    def __init__(
        self, file: Path, label: str, inner: str, settings: MindpouchSettings, style: DateStyle
    ) -> None:
        self.file, self.stat = file, file.stat()
        self.label, self.inner, self.path = label, inner, label + inner
        self.settings, self.style = settings, style
        self.day = day_of(without_suffix(inner), style.daily_format)
        self.data: dict[str, Any] = {"kind": "note", "headings": {}}
        self.keys: set[str] = set()
        self.entries: list[Entry] = []

    def attachment(self) -> Document:
        """Return the document for a canvas, or for a PDF, whose passages are cited by page."""
        links: list[str] = []
        found_tags: list[str] = []
        pages, problem, text, is_pdf = [], "", "", attachments.is_pdf(self.inner)
        if not is_pdf:
            canvas = attachments.Canvas(memhub.read_text(self.file))
            if any(map(is_private, canvas.cards)):
                return Document(keys={"private"})
            pages = [list(canvas.passages())]
            prose = _prose(pages[0])
            found_tags, text = tags.tags_of(Page(), prose), "\n\n".join(canvas.cards + prose)
            links = canvas.files + [link for each in prose for link in links_in(each)]
        if keys := self._keys_if_hidden(text, found_tags):
            return Document(keys=keys)
        if is_pdf:
            if not attachments.can_read_pdfs():
                return Document(keys={"unread pdf"})
            pages, problem = attachments.pdf_pages(self.file)
        if not any(pages):
            return Document(problem=problem)
        date = NoteDates(Page(), self.style, self.day).label(self.stat.st_mtime)
        self.data.update(date=date, status="yours")
        self._add_names([self.file.stem], links)
        self.keys |= listing_keys({}, found_tags)
        context = " ".join([*found_tags[:_MOST_TAGS], posixpath.dirname(self.path)])
        for number, blocks in enumerate(pages, 1):
            if is_pdf and blocks:  # It is only in the label, so that "page" is not searched.
                self.data["headings"][str(len(self.entries))] = f"page {number}"
            self._add_entries(blocks, context)
        return Document(self.entries, data=self.data, keys=self.keys, problem=problem)

    def markdown(self, boxes: apps.Boxes) -> Document:
        """Return the document for a note, a relationship, a proposal or a question."""
        text, data, keys = memhub.read_text(self.file), self.data, self.keys
        if "\0" in text[:2000]:
            raise memhub.MemhubError(
                "It was skipped: it is not text. Rename it, or add it to `exclude`."
            )
        page = search.parse_page(text)
        kind = note.kind_of(page, self.inner, self.settings.capture_dir)
        if self.label and (kind not in ("", "note") or (kind and page.text("supersedes"))):
            # Only the Mindpouch that writes to that vault keeps such a file up to date.
            return Document(keys={"foreign"})
        has_id = bool(kind and page.text("id"))
        if has_id and not self.label:
            keys.add(f"id:{page.text('id').lower()}")
        if is_private(text, captured=has_id):
            # Index its id, so that the same text is not saved again as a note that is not private.
            return Document(keys={*keys, "private", f"hidden:{without_suffix(self.path)}"})
        if (
            kind
            and (version := page.text("version")[:9]).isdecimal()
            and int(version) > note.FORMAT
        ):
            problem = "A newer Mindpouch wrote it. Upgrade memhub-mindpouch."
            return Document(keys=keys, problem=problem)
        dates = NoteDates(page, self.style, self.day)
        path = without_suffix(self.inner)
        day, series = (
            (self.day, series_of(path, self.style.daily_format)) if self.day else period_of(path)
        )
        data.update(
            kind=kind or "note",
            date=dates.label(self.stat.st_mtime),
            updated=dates.day("updated", "modified"),
            day=day,
            series=series,
            digest=digest(text),
            recently_changed=time.time() - max(self.stat.st_mtime, self.stat.st_ctime) < 2,
        )
        if kind and page.text("decided"):
            keys.add(f"decided:{page.text('decided')}")
        if kind in ("", "note", "memory"):
            self._add_note(page, kind, dates, boxes)
        elif kind == "question" and (
            excluded := tags.excluded_by(text, self.settings.excluded_tags)
        ):
            return Document(keys=keys | {f"excluded:{tag}" for tag in excluded})
        else:
            self._add_record(page, kind)
        fix = "Correct it: a value with `: ` or `*` needs quotes."
        problem = page.warning and f"{page.warning} {fix}"
        if not self.entries:
            return Document(data=data, keys=keys, problem=problem)
        if data["status"] not in ("discarded", "removed"):
            # A review changes a captured note's properties, and the note must keep its cues.
            data["cue_digest"] = search.text_digest(page.body if kind else text)
        return Document(
            self.entries,
            data=data,
            keys=keys | dates.keys,
            problem=f"{problem} {dates.warning}".strip(),
            # A captured note's title is a sentence, and a journal's is a day, so neither is a name.
            names=[] if kind or self.day else search.names_of(page, data["names"]),
            cues=page.values("cues"),
            digest=data.get("cue_digest", ""),
        )

    def _add_record(self, page: Page, kind: str) -> None:
        """Add a relationship, a proposal or a question. Only its keys find it, and no search."""
        status = _status(page) or ("accepted" if kind == "relationship" else "open")
        body = [each.text for each in passages(page.body, comments=True)]
        record = {"id": page.text("id").lower() or f"{kind[0]}-{digest(self.path)[:8]}"}
        self.keys |= {f"id:{record['id']}", f"{kind}:{status}"}
        self.data.update(status=status, record=record)
        if kind == "question":
            title = " ".join(body[0].lstrip("# ").split()) if body else self.file.stem
            self.data["title"] = title
            self.keys |= {f"asks:{term}" for term in search.terms(title) if status == "open"}
            return
        for end in ("source", "target"):
            record[end] = next(iter(links_in(page.text(end))), page.text(end))
            self.keys.add(f"end:{name_of(record[end])}")
        record["type"] = page.text("type")[:60] or "related_to"
        record["kind"] = page.text("kind").lower() or "relationship"
        record["evidence"] = "\n\n".join(body)[:1000]
        if record["kind"] == "relationship":
            self.keys.add(f"relationship:{status}")

    def _add_note(self, page: Page, kind: str, dates: NoteDates, boxes: apps.Boxes) -> None:
        """Add a note's passages, names, properties and tasks, unless a setting hides it."""
        # A mirrored entry stays in one piece, so that the hub can recognise it in Hermes's prompt.
        chars = 3000 if kind == "memory" else 1000
        body = _DATA_URL.sub("data:…", page.body)
        blocks = passages(body, chars, comments=note.shows_comments(page, kind))
        found_tags = tags.tags_of(page, prose := _prose(blocks))
        self.data["status"] = status = _standing(page, kind)
        if kind:
            self._add_capture_state(page, kind, status)
        if hidden := self._keys_if_hidden(f"{page.header}\n{page.body}", found_tags):
            self.keys |= hidden
            self.data["kind"] = ""
            return
        typed = [f"{key}: {page.text(key)}" for key in page.properties if key not in NEVER_SHOWN]
        links = [link for text in (*prose, *typed) for link in links_in(text)]
        # The name of a captured file is only its first words and an id.
        self._add_names(_names(page, "" if kind and page.text("id") else self.file.stem), links)
        if kind:
            self._add_provenance(page, kind, status)
        properties = properties_of(page, ("cues", *(NEVER_SHOWN if kind else ())))
        for key in properties.keys() & {"created", "date", "updated", "modified"}:
            if (day := dates.day(key)) and not properties[key][0].startswith(day):
                properties[key] = [day]
        self.data["properties"] = properties
        self.keys |= listing_keys(properties, found_tags)
        if status in ("yours", "captured") and kind != "memory" and "audience" not in self.data:
            self._add_tasks(page, dates, boxes)
        blocks = [*_property_passages(page, bool(kind), has_body=bool(blocks)), *blocks]
        context = [
            *found_tags[:_MOST_TAGS],
            "" if kind == "memory" else _in_words(self.data["date"]),
        ]
        if kind:
            self._add_entries(blocks, " ".join(context), is_captured=True)
        else:
            # A journal's entry is about its day. Another note was only created on one.
            context.append(posixpath.dirname(self.path))
            self._add_entries(blocks, " ".join(context), self.day or dates.day("date"))

    def _add_capture_state(self, page: Page, kind: str, status: str) -> None:
        """Add what must be known of a captured note even while it is hidden."""
        if kind == "memory":
            self.data["record"] = {"entry": page.text("entry") or page.body.strip()}
            self.keys.add(f"store:{page.text('store').lower() or 'memory'}")
        if status != "yours" and "audience" in page.properties:
            self.data["audience"] = memhub.Audience.from_json(page.properties["audience"]).to_json()
            self.keys.add("has audience")
        if status in ("discarded", "false"):
            self.keys.add(note.wording_key(page.body))
        elif status == "yours":
            self.keys.add(f"reviewed {note.wording_key(page.body)}")

    def _add_provenance(self, page: Page, kind: str, status: str) -> None:
        """Add the notes that a captured note merges, or the chat that it was learned from."""
        self.keys.add("written by Mindpouch")
        if status in ("yours", "captured") and (merged := links_in(page.text("supersedes"))):
            self.data["record"] = {
                "supersedes": merged,
                "digests": page.values("superseded_digests"),
            }
            self.keys |= {"merged", *(f"supersedes:{name_of(link)}" for link in merged)}
        if kind == "note" and page.text("quote"):
            record = self.data.setdefault("record", {})
            record |= {key: page.text(key) for key in ("quote", "chat", "said")}
            record["contradicts"] = links_in(page.text("contradicts"))
            record["passages"] = page.values("contradicted_digests")
            record["is_new"] = status == "captured" and "compared" in page.properties
            self.keys |= {f"contradicts:{name_of(link)}" for link in record["contradicts"]}
            self.keys |= {"not compared"} if record["is_new"] else set()

    def _add_names(self, names: Sequence[str], links: Iterable[str]) -> None:
        links = list(dict.fromkeys(links))
        self.data.update(title=names[0] if names else self.file.stem, names=names, links=links)
        self.keys |= {"note", f"standing:{self.data['status']}", f"name:{name_of(self.inner)}"}
        self.keys |= {f"alias:{search.fold(name)}" for name in names}
        self.keys |= {f"link:{name_of(link)}" for link in links}

    def _add_tasks(self, page: Page, dates: NoteDates, boxes: apps.Boxes) -> None:
        names, note_tags = self.data["names"], self.data["properties"].get("tags", ())
        tasks, closed = checkboxes.read_tasks(page, self.inner, names, dates, boxes)
        self.data["tasks"] = tasks
        self.keys |= checkboxes.task_keys(tasks, checkboxes.about_note(self.path, names, note_tags))
        if self.data["day"]:
            self.data["closed_tasks"] = {task.identity: task.day for task in closed}
            self.keys |= {f"daily task:{task.identity}" for task in (*tasks, *closed)}

    def _add_entries(
        self, blocks: Sequence[Passage], context: str, day: str = "", is_captured: bool = False
    ) -> None:
        """Add an entry for each block that has text to search, and note where headings change."""
        names, current = self.data["names"], ""
        for block in blocks:
            searched = block.text if block.code else PLACEHOLDER.sub("", block.text)
            if _QUERY_BLOCK.match(searched) or not any(map(str.isalnum, searched)):
                continue
            titles = tuple(
                filter(None, (PLACEHOLDER.sub("", each).strip() for each in block.headings))
            )
            # A captured note's label is its file's name, which need not hold its first heading.
            heading = " › ".join(title for title in titles if is_captured or title not in names)
            if heading != current:
                self.data["headings"][str(len(self.entries))] = current = heading
            by_line = self.data["kind"] != "memory" and searched == block.text
            passage = Passage(searched, titles, block.code)
            entry = search.entry_for(passage, names, context, day, by_line=by_line)
            self.entries.append(replace(entry, text=block.text))

    def _keys_if_hidden(self, text: str, found_tags: Sequence[str]) -> set[str]:
        """Return index keys with the reason, if `scope` or an excluded tag hides the file."""
        excluded, scope = self.settings.excluded_tags, self.settings.scope
        keys = {f"excluded:{tag}" for tag in tags.excluded_by(text, excluded)}
        keys |= {f"excluded:{tag}" for tag in excluded if tags.has_tag(found_tags, tag)}
        if scope and not any(tags.in_scope(p, found_tags, scope) for p in {self.inner, self.path}):
            keys.add("out of scope")
        return keys and {*keys, f"hidden:{without_suffix(self.path)}"}


def _prose(blocks: Sequence[Passage]) -> list[str]:
    """Return the text of the blocks that are not code, followed by the headings."""
    headings = dict.fromkeys(title for block in blocks for title in block.headings)
    return [*(block.text for block in blocks if not block.code), *headings]


def _names(page: Page, stem: str) -> list[str]:
    """Return a note's title, file name, first heading and aliases, in that order."""
    heading = found[1] if (found := re.match(r"\s*# +(.{1,200})", page.body)) else ""
    heading = "" if "%%" in heading or "<!--" in heading else heading.strip()
    names = [page.text("title"), stem, heading, *_aliases(page)]
    return [name for name in dict.fromkeys(names) if name and not PLACEHOLDER.search(name)]


def _aliases(page: Page) -> list[str]:
    """Return the aliases in the frontmatter, and those in Logseq's `alias::` at the top."""
    found = []
    for key in ("aliases", "alias"):
        # A comma separates names on one line. In an item of a list it is part of the name.
        is_line = isinstance(page.properties.get(key), str)
        found += page.text(key).split(",") if is_line else page.values(key)
    if logseq := _LOGSEQ_ALIAS.match(page.body):
        found += (name.strip("[] ") for name in logseq[1].split(","))
    return [name.strip() for name in found]


def _status(page: Page) -> str:
    status = page.text("status").lower()
    return "false" if _FALSE.fullmatch(status) else status


def _standing(page: Page, kind: str) -> str:
    """Return how far a note can be trusted: yours, captured, false, or one of `RETIRED`."""
    status = _status(page)
    if status == "false" or (kind and status in note.RETIRED):
        return status
    reviewed = status == "reviewed" or page.text("reviewed").lower() in _YES
    return "captured" if kind and not reviewed else "yours"


def _property_passages(page: Page, is_captured: bool, has_body: bool) -> list[Passage]:
    """Return the properties as passages. Names, tags and dates count only if there is no body."""
    hidden = {"cues", *_BOOKKEEPING, *NEVER_SHOWN * is_captured, *_NAMING * has_body}
    values = {key: _as_text(page, key) for key in page.properties if key not in hidden}
    if _status(page) == "false":
        values.pop("status", None)
    lines = [f"{key}: {value}" for key, value in values.items() if PLACEHOLDER.sub("", value)]
    return passages("\n".join(lines)) if lines else []


def _as_text(page: Page, key: str) -> str:
    if isinstance(value := page.properties[key], dict):
        return ", ".join(f"{inner}: {page.text(key, inner)}" for inner in value)
    return page.text(key)


def _in_words(date: str) -> str:
    """Return a day such as 2026-03-04 as "4 March 2026", and any other text as ""."""
    if not (ISO_DAY.fullmatch(date) and "01" <= date[5:7] <= "12"):
        return ""
    return f"{int(date[8:])} {calendar.month_name[int(date[5:7])]} {date[:4]}"
