"""What Obsidian, Logseq and sync programs say about the files of a vault."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import memhub
from memhub.search import fold, stamp

_APP = ".obsidian/app.json"
_TEMPLATES = ".obsidian/templates.json"
_TEMPLATER = ".obsidian/plugins/templater-obsidian/data.json"
_DAILY = ".obsidian/daily-notes.json"
_TASKS = ".obsidian/plugins/obsidian-tasks-plugin/data.json"
_PERIODIC = ".obsidian/plugins/periodic-notes/data.json"
_LOGSEQ = "logseq/config.edn"

_PERIODS = ("daily", "weekly", "monthly", "quarterly", "yearly")
_LOGSEQ_COPIES = re.compile(r"(?:^|/)logseq/(?:bak|version-files)/")
_LOGSEQ_HIDDEN = re.compile(r'^[^;\n]*:hidden\s*\[((?:\s*"[^"\n]*",?|\s*;[^\n]*\n)*)', re.M)
# Syncthing and ownCloud; then Dropbox, Nextcloud, Obsidian Sync and Seafile.
_CONFLICT = re.compile(
    r"(?:\.sync-|_)conflict-\d{8}-\d{6}(?:-[A-Z0-9]{7})?"
    r"| ?\([^()]*(?:conflicted copy|case conflict|sfconflict)(?:[^()/]|\([^()/]*\))*\)?",
    re.IGNORECASE,
)


class Boxes(NamedTuple):
    """The symbols in a checkbox that the Tasks plugin's settings give a meaning to."""

    open: str = ""
    closed: str = ""


@dataclass(frozen=True)
class AppSettings:
    """What Obsidian's and Logseq's settings say about one vault."""

    prefixes: tuple[tuple[str, str], ...] = ()
    """The lower-case start of each path that is left out, with the reason."""
    patterns: tuple[re.Pattern[str], ...] = ()
    daily_format: str = ""
    task_filter: str = ""
    """The text that marks a checkbox as a task for Obsidian's Tasks plugin."""
    warnings: tuple[str, ...] = ()
    boxes: Boxes = field(default_factory=Boxes)

    @cached_property
    def reading(self) -> str:
        """Return the settings that change how a note is read, as one text. It may be empty."""
        return self.daily_format + ("\n".join(self.boxes) if any(self.boxes) else "")

    def why_ignored(self, path: str) -> str:
        """Return why the app leaves this path out, or "". A folder's path ends in a slash."""
        if "logseq/" in path and _LOGSEQ_COPIES.search(path):
            return "Logseq keeps old copies there."
        for pattern in () if path.endswith("/") else self.patterns:
            if pattern.search(path):
                return f"It matches Obsidian's excluded files, in {_APP}."
        for prefix, why in self.prefixes:
            if fold(path).startswith(prefix):
                return why
        return ""


def is_conflict_copy(path: str) -> bool:
    """Return True if a sync program gave this name to the losing side of a conflict."""
    return bool(_CONFLICT.search(path))


def conflict_fix(file: str) -> str:
    """Return what the person should do with a file that a sync conflict left behind."""
    if (original := Path(_CONFLICT.sub("", file))).exists():
        return f"Merge it into {original.name}, and delete it."
    return f"The note itself is gone, so rename the copy to {original.name}."


def without_icloud_marks(path: str) -> str:
    """Return the path of the file that an iCloud placeholder stands for, or else this path."""
    if not path.endswith(".icloud"):
        return path
    return re.sub(r"(?<![^/])\.([^/]+)\.icloud$", r"\1", path)


def settings_of(root: Path) -> AppSettings:
    """Return the apps' present settings. Raises if a list of files to hide cannot be read."""
    names = (_APP, _TEMPLATES, _TEMPLATER, _DAILY, _PERIODIC, _TASKS, _LOGSEQ)
    return _read(root, tuple(stamp(f"{root}/{name}") for name in names))


@lru_cache(maxsize=32)
def _read(root: Path, stamps: tuple[int | None, ...]) -> AppSettings:
    """Read the settings. `stamps` is only there to make a changed file miss the cache."""
    warnings = []

    def stored(name: str, *keys: str) -> Any:
        try:
            value: Any = memhub.read_json(root / name) if (root / name).is_file() else None
        except memhub.MemhubError as error:
            warnings.append(str(error))
            return None
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def setting(name: str, *keys: str) -> str:
        value = stored(name, *keys)
        return value.strip().strip("/") if isinstance(value, str) else ""

    prefixes, patterns = [], []
    if (root / _APP).is_file() and not (root / _APP).stat().st_size:
        fix = "Restore it, or set them again in Obsidian."
        warnings.append(f"{root / _APP} is empty, so no excluded files are hidden. {fix}")
    for each in _ignore_filters(root / _APP):
        if len(each) > 2 and each[0] == each[-1] == "/":
            patterns.append(_compiled(each[1:-1], root / _APP))
        elif each.strip("/"):
            prefixes.append((each.lstrip("/"), f"It is in Obsidian's excluded files, in {_APP}."))
    for name, key in ((_TEMPLATES, "folder"), (_TEMPLATER, "templates_folder")):
        if folder := setting(name, key):
            prefixes.append((f"{folder}/", f"It holds templates, says {name}."))
    for name, *keys in [(_DAILY,), *((_PERIODIC, each) for each in _PERIODS)]:
        if template := setting(name, *keys, "template").removesuffix(".md"):
            prefixes.append((f"{template}.md", f"It is a template, says {name}."))
    for each in _logseq_hidden(root / _LOGSEQ):
        prefixes.append((each, f"It is `:hidden` in {_LOGSEQ}."))
    folded = tuple((fold(prefix), why) for prefix, why in prefixes)
    daily_format, task_filter = setting(_DAILY, "format"), setting(_TASKS, "globalFilter")
    if stored(_PERIODIC, "daily", "enabled"):
        daily_format = setting(_PERIODIC, "daily", "format") or daily_format
    boxes = _boxes(stored(_TASKS, "statusSettings", "customStatuses"))
    return AppSettings(
        folded, tuple(patterns), daily_format, task_filter, tuple(dict.fromkeys(warnings)), boxes
    )


def _boxes(statuses: object) -> Boxes:
    """Return the symbols of the Tasks plugin's custom statuses.

    The type TODO is left out, because it is also the default for a quote, an idea and so on.
    """
    opened = closed = ""
    for status in statuses if isinstance(statuses, list) else ():
        match status:
            case {"symbol": str(symbol), "type": "IN_PROGRESS" | "ON_HOLD"}:
                opened += symbol
            case {"symbol": str(symbol), "type": "DONE" | "CANCELLED" | "NON_TASK"}:
                closed += symbol
    return Boxes(opened, closed)


def _ignore_filters(file: Path) -> list[str]:
    """Return the entries of Obsidian's excluded files."""
    if not file.is_file():
        return []
    try:
        filters = memhub.read_json(file).get("userIgnoreFilters") or []
    except memhub.MemhubError as error:
        with suppress(OSError):
            if "userIgnoreFilters" not in memhub.read_text(file):
                return []
        raise memhub.MemhubError(f"Obsidian's excluded files are unknown. {error}") from None
    return [str(each).strip() for each in (filters if isinstance(filters, list) else [filters])]


def _compiled(pattern: str, file: Path) -> re.Pattern[str]:
    try:
        # JavaScript writes a named group without the P.
        return re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", pattern), re.IGNORECASE)
    except re.error as error:
        raise memhub.MemhubError(
            f"{file}: the filter /{pattern}/ cannot be used: {error}. "
            "Change it in Obsidian, under Files and links, Excluded files."
        ) from None


def _logseq_hidden(file: Path) -> Iterator[str]:
    for listed in _LOGSEQ_HIDDEN.findall(memhub.read_text(file)) if file.is_file() else ():
        paths = re.findall(r';.*|"/?([^"\n]*)"', listed)
        yield from filter(None, paths)
