"""A vault and its index. Every answer from the index is checked against the files."""

import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

import memhub
from memhub.search import Collection, Document, LearnedCues, Reader, scan
from memhub_mindpouch.engine import note, reading
from memhub_mindpouch.engine.dates import ORDERS, DateStyle
from memhub_mindpouch.engine.layout import Layout, layout_of
from memhub_mindpouch.engine.view import MaySee, View
from memhub_mindpouch.own_vault import OWN_VAULT
from memhub_mindpouch.settings import SET_UP, MindpouchSettings

Result = dict[str, Any]
T = TypeVar("T")

_DOCUMENTS = 14
"""Raise this number when `reading.read` returns something new, so that indexes are rebuilt."""
_LOCK_WAIT_S = 30
_MOST_REDATED_IN_A_TURN = 50


def open_collection(settings: MindpouchSettings, host: memhub.Host, background: bool) -> Collection:
    """Return the notes of every vault. Without `background`, every update is awaited."""
    layout = layout_of(settings, host)
    roots = {label: str(root) for label, root in layout.roots.items()}
    # Without Hermes's `timezone`, this is only today's offset, which is wrong for half the year.
    zone = zone if isinstance(zone := host.now().tzinfo, ZoneInfo) else None
    shape = [
        _DOCUMENTS,
        str(zone),
        roots,
        settings.capture_dir,
        settings.scope,
        settings.excluded_tags,
    ]
    index = host.path(settings.index) if settings.index else host.state_dir
    return Collection(
        host,
        list(layout.folders.values()),
        partial(_read, settings, layout, zone),
        index=index / "index.db" if not settings.index or index.is_dir() else index,
        version=json.dumps(shape, sort_keys=True),
        rescan_s=settings.reindex_seconds if settings.auto_index else None,
        background=background,
        cues=LearnedCues(host),
    )


def _read(
    settings: MindpouchSettings, layout: Layout, zone: ZoneInfo | None, file: str
) -> Document:
    label, path = layout.split(layout.path_of(file))
    style = DateStyle(layout.apps[label].daily_format, zone, layout.date_order)
    return reading.read(Path(file), label, path, settings, style, layout.apps[label].boxes)


@dataclass(frozen=True)
class Vault:
    """The vaults and their index, for the length of one operation. It keeps no file open."""

    settings: MindpouchSettings
    host: memhub.Host
    collection: Collection
    may_see: MaySee
    timeout: float | None = None
    """How long to wait for a first index."""
    _refreshed: threading.Event = field(default_factory=threading.Event, init=False)

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.settings, self.host)

    @property
    def root(self) -> Path:
        """The folder of the main vault, which is the only one that is written to."""
        return self.layout.roots[""]

    def file(self, path: str) -> Path:
        """Return where a note of any vault is on disk."""
        return Path(self.layout.file(path))

    def require(self) -> None:
        """Raise unless the settings name a vault and an index that can be used."""
        if not self.settings.vault:
            raise memhub.MemhubError(f"No vault is set. {SET_UP}")
        if self.settings.vault == OWN_VAULT:
            with suppress(OSError):
                self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.path.isdir(self.root):
            raise memhub.MemhubError(f"The vault {self.root} does not exist. {SET_UP}")
        if os.path.splitext(self.collection.index.path)[1].lower() in (".md", ".json", ".yaml"):
            raise memhub.MemhubError(
                f"`index` names {self.collection.index.path}. Name a .db file instead."
            )
        seen = set()
        for label, root in self.layout.roots.items():
            if (real := os.path.realpath(root)) in seen:
                raise memhub.MemhubError(f"{root} is named twice. Take it out of `vaults`.")
            if label and os.path.isdir(self.root / label) and os.name != "nt":
                raise memhub.MemhubError(f"{self.root} has a folder {label}. Rename that vault.")
            seen.add(real)
        self.layout.reload()

    def ask(self, question: Callable[[View], T]) -> T:
        """Answer a question from the index, and repeat it if a file that it used has changed."""

        def checked(reader: Reader, excluded: Set[str]) -> tuple[T, dict[str, int | None]]:
            view = View(reader, self.layout, self.may_see, set(map(self.layout.path_of, excluded)))
            answer = question(view)
            if stale := self._stale(view):
                self.require()
            return answer, {self.layout.file(path): self.layout.stamp(path) for path in stale}

        self._refresh()
        return self.collection.ask(checked)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the write lock, after indexing any edits by hand under `capture_dir`."""
        import filelock  # Imported late, to keep Hermes's start short.

        self._refresh()
        try:
            with filelock.FileLock(f"{self.collection.index.path}.lock", timeout=_LOCK_WAIT_S):
                self.sync_captured()
                yield
        except filelock.Timeout:
            raise memhub.MemhubError(
                "Another program is writing to the vault. Try again."
            ) from None
        except OSError as error:
            where = error.filename or self.root
            raise memhub.MemhubError(f"{where} cannot be written: {error.strerror}.") from error

    def sync_captured(self) -> None:
        """Index the files under `capture_dir` that have changed."""
        folder = f"{self.settings.capture_dir}/"
        files: dict[str, int] = {}
        with suppress(FileNotFoundError, NotADirectoryError):
            files = scan(self.root / folder, keep=lambda path: self.is_note(folder + path)).files
        with self.collection.index.open() as reader:
            known = reader.stamps(under=self.layout.file(folder))
        if changed := [file for file in files | known if files.get(file, 0) != known.get(file)]:
            self.collection.put(changed)

    def put(self, paths: Iterable[str]) -> None:
        """Index these notes as they are now."""
        self.collection.put(map(self.layout.file, paths))

    def update(self) -> int:
        """Bring the keyword index up to date, and return how many files had changed."""
        return self.collection.update()

    def is_note(self, path: str) -> bool:
        """Return True if a scan would list this path."""
        return self.layout.is_note(path)

    def _stale(self, view: View) -> list[str]:
        """Return the paths of the cited notes that have changed since they were indexed."""
        stamps = view.reader.stamps(map(self.layout.file, view.cited))
        return [
            path
            for path, cited in view.cited.items()
            if self.layout.stamp(path) != stamps[self.layout.file(path)]
            or (cited.recently_changed and self._digest(path) != cited.digest)
        ]

    def _digest(self, path: str) -> str:
        try:
            return note.digest(memhub.read_text(self.file(path)))
        except OSError:
            return ""

    def _refresh(self) -> None:
        if not self._refreshed.is_set():
            self._refreshed.set()
            self.collection.refresh(self.timeout)
            self._follow_date_order()

    def _follow_date_order(self) -> None:
        """Index again the notes whose dates, such as 04.03.2026, were read in the wrong order.

        The right order of day and month is the one that the vault's other dates show.
        """
        with self.collection.index.open() as reader:
            shown = [order for order in ORDERS if reader.count(f"order shown:{order}")]
            self.layout.date_order = order = shown[0] if len(shown) == 1 else ""
            found = reader.find(f"order assumed:{each}" for each in {*ORDERS, ""} - {order})
        if files := [file for each in found.values() for file in each]:
            self.collection.put(files if self.timeout is None else files[:_MOST_REDATED_IN_A_TURN])
