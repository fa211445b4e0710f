"""Reading one file of a vault into a document for the index."""

import calendar
import os
import posixpath
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import memhub
from memhub.search import (
    Document,
    Entry,
    Page,
    Passage,
    entry_for,
    fold,
    names_of,
    parse_page,
    passages,
    terms,
    text_digest,
)
from memhub_mindpouch.engine import attachments
from memhub_mindpouch.engine.apps import is_conflict_copy, without_icloud_marks
from memhub_mindpouch.engine.checkboxes import about_note, read_tasks, task_keys
from memhub_mindpouch.engine.dates import ISO_DAY, DateStyle, NoteDates, iso_day
from memhub_mindpouch.engine.days import day_of, series_of
from memhub_mindpouch.engine.links import (
    PLACEHOLDER,
    links_in,
    name_of,
    without_suffix,
)
from memhub_mindpouch.engine.note import (
    FORMAT,
    LARGEST_NOTE,
    NEVER_SHOWN,
    RETIRED,
    digest,
    kind_of,
    shows_comments,
    wording_key,
)
from memhub_mindpouch.engine.privacy import is_private
from memhub_mindpouch.engine.properties import listing_keys, properties_of
from memhub_mindpouch.engine.tags import excluded_by, has_tag, in_scope, tags_of
from memhub_mindpouch.settings import MindpouchSettings

_MOST_TAGS = 50
_YES = ("true", "yes", "on", "y", "1")
_FALSE = re.compile(r"(?:confirmed[ _-])?false")
_DATA_URL = re.compile(r"data:[\w/+.-]{1,60};base64,[A-Za-z0-9+/=]+")
# Obsidian shows what these find, never their own text.
_QUERY_BLOCK = re.compile(r"```(?:dataview|dataviewjs|tasks|query|base)\n")
_NAMING = ("title", "alias", "aliases", "tag", "tags", "created", "date")
_BOOKKEEPING = (
    "cssclass",
    "cssclasses",
    "modified",
    "updated",
    "private",
    "reviewed",
    "publish",
    "cues",
)


def read(
    file: Path, label: str, inner: str, settings: MindpouchSettings, style: DateStyle
) -> Document:
    """`label` is that of a further vault, and `inner` the file's path inside its vault."""
    path, status = label + inner, os.stat(file)
    if (name := posixpath.basename(without_icloud_marks(inner))) != file.name:
        fix = "In Finder, choose Keep Downloaded for the vault."
        return Document(problem=f"{name} is in iCloud and not downloaded, so it is not read. {fix}")
    if is_conflict_copy(inner):
        return Document(problem="It is a sync conflict's copy, so it is not read.")
    is_pdf = inner.lower().endswith(".pdf")
    if status.st_size > (limit := attachments.LARGEST_PDF if is_pdf else LARGEST_NOTE):
        raise memhub.MemhubError(
            f"It was skipped: it is {status.st_size / 1e6:,.0f} MB, and the limit is "
            f"{limit // 10**6} MB. Split it, or add it to `exclude`."
        )
    day = day_of(without_suffix(inner), style.daily_format)
    if attachments.is_attachment(inner):
        date = NoteDates(Page(), style, day).label(status.st_mtime)
        return _read_attachment(file, label, inner, settings, date)
    text = memhub.read_text(file)
    if "\0" in text[:2000]:
        raise memhub.MemhubError(
            "It was skipped: it is not text. Rename it, or add it to `exclude`."
        )
    page = parse_page(text)
    kind = kind_of(page, inner, settings.capture_dir)
    if label and (kind not in ("", "note") or (kind and page.text("supersedes"))):
        return Document(keys={"foreign"})  # Only the Mindpouch that writes there keeps it true.
    keys = {f"id:{page.text('id').lower()}"} if kind and page.text("id") and not label else set()
    if is_private(text, captured=bool(kind and page.text("id"))):
        # Its id stays, so that the same thing is not written again in the open.
        return Document(keys={*keys, "private", f"hidden:{without_suffix(path)}"})
    if kind and page.text("version").isdecimal() and int(page.text("version")[:9]) > FORMAT:
        return Document(keys=keys, problem="A newer Mindpouch wrote it. Upgrade memhub-mindpouch.")
    dates = NoteDates(page, style, day)
    data: dict[str, Any] = {
        "kind": kind or "note",
        "date": dates.label(status.st_mtime),
        "updated": dates.day("updated", "modified"),
        "day": day,
        "series": day and series_of(without_suffix(inner), style.daily_format),
        "digest": digest(text),
        "recently_changed": time.time() - max(status.st_mtime, status.st_ctime) < 2,
    }
    if kind and page.text("decided"):
        keys.add(f"decided:{page.text('decided')}")
    if kind in ("", "note", "memory"):
        entries = _as_note(page, label, inner, kind, settings, dates, data, keys)
    elif kind == "question" and (excluded := excluded_by(text, settings.excluded_tags)):
        return Document(keys=keys | {f"excluded:{tag}" for tag in excluded})
    else:
        entries = _as_record(page, path, kind, data, keys)
    problem = page.warning and f"{page.warning} Correct it: a value with `: ` or `*` needs quotes."
    if entries:
        keys, problem = keys | dates.keys, f"{problem} {dates.warning}".strip()
    document = Document(entries, data=data, keys=keys, problem=problem)
    if not entries:
        return document
    # A captured note's title is a sentence, and a journal's is a day: neither names a subject.
    names = [] if kind or day else names_of(page, data["names"])
    if data["status"] not in ("discarded", "removed"):
        # A review changes a captured note's properties, which must not cost it its cues.
        data["cue_digest"] = text_digest(page.body if kind else text)
    cues = page.values("cues")
    return replace(document, names=names, cues=cues, digest=data.get("cue_digest", ""))


def _read_attachment(
    file: Path, label: str, inner: str, settings: MindpouchSettings, date: str
) -> Document:
    """A canvas, or a PDF, whose passages are cited by page."""
    links: list[str] = []
    tags: list[str] = []
    pages, problem, text, is_pdf = [], "", "", inner.lower().endswith(".pdf")
    if not is_pdf:
        canvas = attachments.Canvas(memhub.read_text(file))
        if any(map(is_private, canvas.cards)):
            return Document(keys={"private"})
        pages = [list(canvas.passages())]
        prose = [block.text for block in pages[0] if not block.code]
        headings = [title for block in pages[0] for title in block.headings]
        tags, text = tags_of(Page(), prose + headings), "\n\n".join(canvas.cards + prose + headings)
        links = canvas.files + [link for each in prose for link in links_in(each)]
    if keys := _left_out(label, inner, text, tags, settings):
        return Document(keys=keys)
    if is_pdf:
        if not attachments.can_read_pdfs():
            return Document(keys={"unread pdf"})
        pages, problem = attachments.pdf_pages(file)
    if not any(pages):
        return Document(problem=problem)
    names, context = [file.stem], " ".join([*tags[:_MOST_TAGS], posixpath.dirname(label + inner)])
    data: dict[str, Any] = {"kind": "note", "date": date, "status": "yours", "headings": {}}
    data.update(title=file.stem, names=names, links=list(dict.fromkeys(links)))
    entries: list[Entry] = []
    for number, blocks in enumerate(pages, 1):
        if is_pdf and blocks:  # In the label alone: "page" is no word of the text.
            data["headings"][str(len(entries))] = f"page {number}"
        entries += _entries(blocks, names, names, context, "", data)
    keys = _name_keys(inner, "yours", names, links) | listing_keys({}, tags)
    return Document(entries, data=data, keys=keys, problem=problem)


def _status(page: Page) -> str:
    status = page.text("status").lower()
    return "false" if _FALSE.fullmatch(status) else status


def _as_record(
    page: Page, path: str, kind: str, data: dict[str, Any], keys: set[str]
) -> list[Entry]:
    """A relationship, a proposal or a question. It is found by its keys, never by a search."""
    status = _status(page) or ("accepted" if kind == "relationship" else "open")
    body = [each.text for each in passages(page.body, comments=True)]
    record = {"id": page.text("id").lower() or f"{kind[0]}-{digest(path)[:8]}"}
    keys |= {f"id:{record['id']}", f"{kind}:{status}"}
    if kind == "question":
        title = " ".join(body[0].lstrip("# ").split()) if body else posixpath.basename(path)[:-3]
        data["title"] = title
        keys |= {f"asks:{term}" for term in terms(title) if status == "open"}
    else:
        for end in ("source", "target"):
            record[end] = next(iter(links_in(page.text(end))), page.text(end))
            keys |= {f"end:{name_of(record[end])}"}
        record["type"] = page.text("type")[:60] or "related_to"
        record["kind"] = page.text("kind").lower() or "relationship"
        record["evidence"] = "\n\n".join(body)[:1000]
        if record["kind"] == "relationship":
            keys |= {f"relationship:{status}"}
    data.update(status=status, record=record)
    return []


def _as_note(
    page: Page,
    label: str,
    inner: str,
    kind: str,
    settings: MindpouchSettings,
    dates: NoteDates,
    data: dict[str, Any],
    keys: set[str],
) -> list[Entry]:
    path, day = label + inner, dates.named_day
    # A mirrored entry stays in one piece, so that the hub can recognise it in Hermes's prompt.
    chars = 3000 if kind == "memory" else 1000
    blocks = passages(
        _DATA_URL.sub("data:…", page.body), chars, comments=shows_comments(page, kind)
    )
    prose = [block.text for block in blocks if not block.code]
    headings = dict.fromkeys(title for block in blocks for title in block.headings)
    tags = tags_of(page, [*prose, *headings])
    data["status"] = status = _standing(page, kind)
    if kind == "memory":
        entry = page.text("entry") or page.body.strip()
        data["record"] = {"entry": entry}
        keys.add(f"store:{page.text('store').lower() or 'memory'}")
    if kind and status != "yours" and "audience" in page.properties:
        data["audience"] = memhub.Audience.from_json(page.properties["audience"]).to_json()
        keys.add("has audience")
    if kind and status in ("discarded", "false"):
        keys.add(wording_key(page.body))
    elif kind and status == "yours":
        keys.add(f"reviewed {wording_key(page.body)}")
    if left_out := _left_out(label, inner, f"{page.header}\n{page.body}", tags, settings):
        keys |= left_out
        data["kind"] = ""
        return []
    stem = without_suffix(posixpath.basename(path))
    heading = found[1] if (found := re.match(r"\s*# +(.{1,200})", page.body)) else ""
    heading = "" if "%%" in heading or "<!--" in heading else heading.strip()
    aliases = page.values("aliases") + page.values("alias")
    # The name of a captured file is only a date, its first words and an id.
    titles = [page.text("title"), "" if kind and page.text("id") else stem, heading]
    names = [
        name for name in dict.fromkeys(titles + aliases) if name and not PLACEHOLDER.search(name)
    ]
    typed = [f"{key}: {page.text(key)}" for key in page.properties if key not in NEVER_SHOWN]
    links = [link for text in (*prose, *typed, *headings) for link in links_in(text)]
    data.update(title=names[0] if names else stem, names=names, links=list(dict.fromkeys(links)))
    keys |= _name_keys(path, status, names, links)
    if kind and status in ("yours", "captured") and (merged := links_in(page.text("supersedes"))):
        data["record"] = {"supersedes": merged, "digests": page.values("superseded_digests")}
        keys |= {"merged", *(f"supersedes:{name_of(link)}" for link in merged)}
    if kind:
        keys.add("written by Mindpouch")
    if kind == "note" and page.text("quote"):
        _as_learned(page, data, keys)
    data["properties"] = properties = properties_of(page, ("cues", *(NEVER_SHOWN if kind else ())))
    for key in properties.keys() & {"created", "date", "updated", "modified"}:
        if (read_day := dates.day(key)) and not properties[key][0].startswith(read_day):
            properties[key] = [read_day]
    keys |= listing_keys(properties, tags)
    if status in ("yours", "captured") and kind != "memory" and "audience" not in data:
        tasks, closed = read_tasks(page, inner, names, is_daily=bool(day))
        data["tasks"] = tasks
        if day:
            data["closed_tasks"] = {task.identity: task.day for task in closed}
            keys |= {f"daily task:{task.identity}" for task in (*tasks, *closed)}
        keys |= task_keys(tasks, about_note(path, names, properties.get("tags", ())))
    blocks = [*_properties(page, bool(kind), bare=not blocks), *blocks]
    context = [*tags[:_MOST_TAGS], _in_words(data["date"]) if kind != "memory" else ""]
    if not kind:
        context.append(posixpath.dirname(path))
        # A journal's entry is about its day. Another note was only created on one.
        day = day or dates.day("date")
    # A captured note's label is its file's name, which need not hold its first heading.
    labelled = () if kind else names
    return _entries(blocks, names, labelled, " ".join(context), "" if kind else day, data)


def _as_learned(page: Page, data: dict[str, Any], keys: set[str]) -> None:
    """Keep where a learned fact was said, and how it stands to other notes."""
    record = data.setdefault("record", {})
    record |= {key: page.text(key) for key in ("quote", "chat", "said")}
    record["contradicts"] = links_in(page.text("contradicts"))
    record["passages"] = page.values("contradicted_digests")
    record["is_new"] = data["status"] == "captured" and "compared" in page.properties
    keys |= {f"contradicts:{name_of(link)}" for link in record["contradicts"]}
    keys |= {"not compared"} if record["is_new"] else set()


def _name_keys(path: str, status: str, names: Iterable[str], links: Iterable[str]) -> set[str]:
    return {
        *("note", f"standing:{status}", f"name:{name_of(path)}"),
        *(f"alias:{fold(name)}" for name in names),
        *(f"link:{name_of(link)}" for link in links),
    }


def _left_out(
    label: str, inner: str, text: str, tags: Sequence[str], settings: MindpouchSettings
) -> set[str]:
    """Return the keys that say why `scope`, or a tag in `exclude`, hides a note, if either does."""
    keys = {f"excluded:{tag}" for tag in excluded_by(text, settings.excluded_tags)}
    keys |= {f"excluded:{tag}" for tag in settings.excluded_tags if has_tag(tags, tag)}
    paths = {inner, label + inner}
    if settings.scope and not any(in_scope(path, tags, settings.scope) for path in paths):
        keys.add("out of scope")
    return keys and {*keys, f"hidden:{without_suffix(label + inner)}"}


def _standing(page: Page, kind: str) -> str:
    status = _status(page)
    if status == "false" or (kind and status in RETIRED):
        return status
    reviewed = status == "reviewed" or page.text("reviewed").lower() in _YES
    return "captured" if kind and not reviewed else "yours"


def _properties(page: Page, captured: bool, bare: bool) -> list[Passage]:
    """The properties as passages. Those that only name the note are shown when it has no body."""
    hidden = {*_BOOKKEEPING, *(NEVER_SHOWN if captured else ()), *(() if bare else _NAMING)}
    values = {key: _typed(page, key) for key in page.properties if key not in hidden}
    if _status(page) == "false":
        values.pop("status", None)
    lines = [f"{key}: {value}" for key, value in values.items() if PLACEHOLDER.sub("", value)]
    return passages("\n".join(lines)) if lines else []


def _typed(page: Page, key: str) -> str:
    if isinstance(value := page.properties[key], dict):
        return ", ".join(f"{inner}: {page.text(key, inner)}" for inner in value)
    return page.text(key)


def _in_words(date: str) -> str:
    if not (ISO_DAY.fullmatch(date) and iso_day(*date.split("-"))):
        return ""
    return f"{int(date[8:])} {calendar.month_name[int(date[5:7])]} {date[:4]}"


def _entries(
    blocks: Sequence[Passage],
    names: Sequence[str],
    labelled: Sequence[str],
    context: str,
    day: str,
    data: dict[str, Any],
) -> list[Entry]:
    entries: list[Entry] = []
    headings, current = data.setdefault("headings", {}), ""
    for block in blocks:
        searched = block.text if block.code else PLACEHOLDER.sub("", block.text)
        if _QUERY_BLOCK.match(searched) or not any(map(str.isalnum, searched)):
            continue
        titles = tuple(filter(None, (PLACEHOLDER.sub("", each).strip() for each in block.headings)))
        heading = " › ".join(title for title in titles if title not in labelled)
        if heading != current:
            headings[str(len(entries))] = current = heading
        by_line = data["kind"] != "memory" and searched == block.text
        entry = entry_for(
            Passage(searched, titles, block.code), names, context, day, by_line=by_line
        )
        entries.append(replace(entry, text=block.text))
    return entries
