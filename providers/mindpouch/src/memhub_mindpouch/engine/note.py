"""What one Markdown file means: whose words it holds, what it links to, and how it is indexed."""

import calendar
import hashlib
import os
import posixpath
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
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
    parse_page,
    passages,
    terms,
)
from memhub_mindpouch.engine.links import (
    PLACEHOLDER,
    links_in,
    name_of,
    without_links,
    without_suffix,
)

FORMAT = 1
"""The `version` of the files that Mindpouch writes."""
LARGEST_NOTE = 10_000_000
FOLDERS = {
    "note": "Notes",
    "memory": "Memory",
    "relationship": "Relationships",
    "proposal": "Proposals",
    "question": "Questions",
}
"""Where each kind of file goes under `capture_dir`."""
RETIRED = ("removed", "replaced", "discarded")

_YES = ("true", "yes", "on", "y", "1")
_FALSE = re.compile(r"(?:confirmed[ _-])?false")
# Looser than YAML, because a note that was meant to be private must stay so however it is typed.
_PRIVATE = re.compile(
    r"""^[ \t{-]*["']?private["']?[ \t]*[:=]+\s*["'\[-]*\s*(?:true|yes|on|y|1)\b""",
    re.IGNORECASE | re.MULTILINE,
)
_DATE = re.compile(r"((?:19|20)\d\d)-(0[1-9]|1[0-2])-([0-3]\d)")
_TAG = re.compile(r"(?<!\S)#((?!\d+\b)\w[\w/-]*)")
_DATA_URL = re.compile(r"data:[\w/+.-]{1,60};base64,[A-Za-z0-9+/=]+")
# Obsidian shows what these find, never their own text.
_QUERY_BLOCK = re.compile(r"```(?:dataview|dataviewjs|tasks|query|base)\n")
_NAMING = ("title", "alias", "aliases", "tag", "tags", "created", "date")
_BOOKKEEPING = ("cssclass", "cssclasses", "modified", "updated", "private", "reviewed", "publish")
_OUR_BOOKKEEPING = (
    "mindpouch",
    "home",
    "retracted_from",
    "version",
    "id",
    "status",
    "store",
    "entry",
    "changed",
    "answers",
)
_NEVER_SHOWN = (*_OUR_BOOKKEEPING, "supersedes", "superseded_digests")


@dataclass(frozen=True)
class Note:
    """What the index keeps about a file."""

    path: str
    """Relative to the vault."""
    kind: str = ""
    """A key of `FOLDERS`. Empty for a file that is private, out of scope or unreadable."""
    title: str = ""
    date: str = ""
    status: str = ""
    """For a note: yours, captured, false or one of `RETIRED`. Else open, accepted, and so on."""
    names: Sequence[str] = ()
    links: Sequence[str] = ()
    headings: dict[str, str] = field(default_factory=dict)
    """The heading in force from each position on."""
    record: dict[str, Any] = field(default_factory=dict)
    """The properties that Mindpouch itself wrote."""
    digest: str = ""
    recently_changed: bool = False
    """It was read so soon after a change that another could hide behind the same timestamp."""

    @property
    def is_note(self) -> bool:
        return self.kind in ("note", "memory")


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()


def read(file: Path, path: str, capture_dir: str, scope: Sequence[str]) -> Document:
    status = os.stat(file)
    if status.st_size > LARGEST_NOTE:
        raise memhub.MemhubError(
            f"It was skipped: it is {status.st_size / 1e6:,.0f} MB, and the limit is "
            f"{LARGEST_NOTE // 10**6} MB. Split it, or add it to `exclude`."
        )
    text = memhub.read_text(file)
    if "\0" in text[:2000]:
        raise memhub.MemhubError(
            "It was skipped: it is not text. Rename it, or add it to `exclude`."
        )
    page = parse_page(text)
    kind = _kind(page, path, capture_dir)
    keys = {f"id:{page.text('id').lower()}"} if kind and page.text("id") else set()
    if _PRIVATE.search(_top(text, page)) or page.text("private").lower() in _YES:
        # Its id stays, so that the same thing is not written again in the open.
        return Document(keys={*keys, "private", f"private:{without_suffix(path)}"})
    if kind and page.text("version").isdecimal() and int(page.text("version")[:9]) > FORMAT:
        return Document(keys=keys, problem="A newer Mindpouch wrote it. Upgrade memhub-mindpouch.")
    data: dict[str, Any] = {
        "kind": kind or "note",
        "date": _date(page, path, status.st_mtime),
        "digest": digest(text),
        "recently_changed": time.time() - max(status.st_mtime, status.st_ctime) < 2,
    }
    if kind in ("", "note", "memory"):
        entries = _as_note(page, path, kind, scope, data, keys)
    else:
        entries = _as_record(page, path, kind, data, keys)
    problem = page.warning and f"{page.warning} Correct it: a value with `: ` or `*` needs quotes."
    return Document(entries, data=data, keys=keys, problem=problem)


def _top(text: str, page: Page) -> str:
    """Where the properties are, even if a `---` line is missing or mistyped."""
    if page.header and not page.body.startswith(page.header):
        return page.header
    top = text[:5000].lstrip()
    if top.startswith(("--", "—", "+++")):
        return top.partition("\n---")[0]
    first = top.partition("\n\n")[0]
    return first if "\n---" in first or ":" in first[:20] else ""


def _kind(page: Page, path: str, capture_dir: str) -> str:
    """Empty for the person's own note. The folder tells, should the property have been lost."""
    if (kind := page.text("mindpouch").lower()) in FOLDERS:
        return kind
    folder = posixpath.dirname(path)
    return next((kind for kind in FOLDERS if folder == f"{capture_dir}/{FOLDERS[kind]}"), "")


def _date(page: Page, path: str, modified: float) -> str:
    for typed in (page.text("created"), page.text("date")):
        if any(map(str.isdigit, typed)) and not PLACEHOLDER.search(typed):
            return found[0] if (found := _DATE.match(typed)) else typed[:30]
    if found := _DATE.search(posixpath.basename(path)):
        return found[0]
    return time.strftime("edited %Y-%m-%d", time.localtime(max(modified, 0)))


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
    page: Page, path: str, kind: str, scope: Sequence[str], data: dict[str, Any], keys: set[str]
) -> list[Entry]:
    # A mirrored entry stays in one piece, so that the hub can recognise it in Hermes's prompt.
    chars = 3000 if kind == "memory" else 1000
    # In what the agent wrote, `%%` is text.
    blocks = passages(_DATA_URL.sub("data:…", page.body), chars, comments=bool(kind))
    prose = [block.text for block in blocks if not block.code]
    tags = _tags(page, prose)
    data["status"] = status = _standing(page, kind)
    if kind == "memory":
        entry = page.text("entry") or page.body.strip()
        data["record"] = {"entry": entry}
        keys.add(f"store:{page.text('store').lower() or 'memory'}")
    if scope and not _in_scope(path, tags, scope):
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
    typed = [f"{key}: {page.text(key)}" for key in page.properties if key not in _NEVER_SHOWN]
    headings = dict.fromkeys(title for block in blocks for title in block.headings)
    links = [link for text in (*prose, *typed, *headings) for link in links_in(text)]
    data.update(title=names[0] if names else stem, names=names, links=list(dict.fromkeys(links)))
    keys |= {"note", f"standing:{status}", f"name:{name_of(path)}"}
    keys |= {f"alias:{fold(name)}" for name in names}
    keys |= {f"link:{name_of(link)}" for link in links}
    if kind and status in ("yours", "captured") and (merged := links_in(page.text("supersedes"))):
        data["record"] = {"supersedes": merged, "digests": page.values("superseded_digests")}
        keys |= {"merged", *(f"supersedes:{name_of(link)}" for link in merged)}
    blocks = [*_properties(page, bool(kind), bare=not blocks), *blocks]
    context = [*tags, _in_words(data["date"]) if kind != "memory" else ""]
    day = None
    if not kind:
        context.append(posixpath.dirname(path))
        # A journal's entry is about its day. Another note was only created on one.
        day = _DATE.search(stem) or _DATE.match(page.text("date"))
    return _entries(blocks, names, " ".join(context), day[0] if day else "", data)


def _standing(page: Page, kind: str) -> str:
    status = _status(page)
    if status == "false" or (kind and status in RETIRED):
        return status
    reviewed = status == "reviewed" or page.text("reviewed").lower() in _YES
    return "captured" if kind and not reviewed else "yours"


def _tags(page: Page, prose: Iterable[str]) -> list[str]:
    typed = re.split(r"[,\s]+", f"{page.text('tags')} {page.text('tag')}")
    typed += [tag for text in prose if "#" in text for tag in _TAG.findall(without_links(text))]
    return list(dict.fromkeys(filter(None, (tag.lstrip("#") for tag in typed))))[:50]


def _in_scope(path: str, tags: Sequence[str], scope: Sequence[str]) -> bool:
    """`#name` and `tag:name` are tags, `name/` is a folder, and a bare name is either."""
    for wanted in (fold(each.strip()).replace("\\", "/") for each in scope):
        tag = wanted.removeprefix("tag:").removeprefix("#")
        folder = posixpath.normpath(wanted).strip("/")
        if folder == "." or f"{fold(path)}/".startswith(f"{folder}/"):
            return True
        if any(f"{fold(each)}/".startswith(f"{tag}/") for each in tags):
            return True
    return False


def _properties(page: Page, captured: bool, bare: bool) -> list[Passage]:
    """The properties as passages. Those that only name the note are shown when it has no body."""
    hidden = {*_BOOKKEEPING, *(_NEVER_SHOWN if captured else ()), *(() if bare else _NAMING)}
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
    found = _DATE.match(date)
    return f"{int(found[3])} {calendar.month_name[int(found[2])]} {found[1]}" if found else ""


def _entries(
    blocks: Sequence[Passage], names: Sequence[str], context: str, day: str, data: dict[str, Any]
) -> list[Entry]:
    entries: list[Entry] = []
    headings, current = data.setdefault("headings", {}), ""
    for block in blocks:
        searched = block.text if block.code else PLACEHOLDER.sub("", block.text)
        if _QUERY_BLOCK.match(searched) or not any(map(str.isalnum, searched)):
            continue
        titles = tuple(filter(None, (PLACEHOLDER.sub("", each).strip() for each in block.headings)))
        heading = " › ".join(title for title in titles if title not in names)
        if heading != current:
            headings[str(len(entries))] = current = heading
        entry = entry_for(Passage(searched, titles, block.code), names, context, day)
        entries.append(replace(entry, text=block.text))
    return entries
