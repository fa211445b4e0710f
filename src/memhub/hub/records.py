"""The record of recent turns and faults, for `memhub why` and `memhub status`.

It is a private file with one JSON object per line. It is written in the background, and when it is
full it replaces the one older file.
"""

import atexit
import json
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from memhub.api.files import create_private, write_text
from memhub.api.hub_settings import state_dir
from memhub.api.masking import Mask, mask_secrets, mask_values
from memhub.api.values import Problem
from memhub.hub.plugins.calls import Batcher

FORMAT = 1
MAX_BYTES = 1_000_000

log = logging.getLogger("memhub")
Record = dict[str, Any]


class Records:
    """Adds to, reads and rewrites one home's records."""

    def __init__(self, home: Path) -> None:
        self.mask: Mask = mask_secrets
        self.path = state_dir(home) / "records.jsonl"
        self.files = (self.path, _older(self.path))

    def add(self, kind: str, describe: Callable[[], Record]) -> None:
        """Queue a record. `describe` is called later, on the thread that writes it."""
        head = {"version": FORMAT, "kind": kind, "time": time.time()}
        _writer.add((self.path, lambda: mask_values(head | describe(), self.mask)))

    def fault(self, plugin: str, problem: Problem) -> None:
        """Record a problem that a plugin had."""
        self.add("fault", lambda: {"plugin": plugin, "message": str(problem)})

    def newest_first(self) -> Iterator[Record]:
        flush()
        for path in self.files:
            try:
                lines = path.read_bytes().splitlines()
            except OSError:
                continue
            for line in reversed(lines):
                try:
                    record = json.loads(line)
                except ValueError:
                    continue  # A crash or a full disk cut this line short.
                if isinstance(record, dict) and record.get("version") == FORMAT:
                    yield record

    def rewrite(self, change: Callable[[Record], Record]) -> None:
        """Replace every record with what `change` returns for it, and drop unreadable lines."""
        flush()
        with _writer.lock:
            for path in filter(Path.exists, self.files):
                lines = []
                for line in path.read_bytes().splitlines():
                    with suppress(ValueError):
                        lines.append(json.dumps(change(json.loads(line))) + "\n")
                write_text(path, "".join(lines))


def _write_records(batch: list[tuple[Path, Callable[[], Record]]]) -> None:
    for path, records in groupby(batch, key=itemgetter(0)):
        try:
            _append(path, [json.dumps(describe()).encode() + b"\n" for _, describe in records])
        except OSError as error:
            log.warning("Cannot write %s: %s", path, error)


_writer = Batcher(_write_records)
flush = atexit.register(_writer.flush)


def _append(path: Path, lines: list[bytes]) -> None:
    if not path.parent.parent.is_dir():
        return  # The profile was deleted; do not bring it back.
    while len(lines) > 1 and sum(map(len, lines)) > MAX_BYTES:
        lines = lines[len(lines) // 2 :]
    text = b"".join(lines)
    create_private(path)
    if path.stat().st_size + len(text) > MAX_BYTES:
        os.replace(path, _older(path))
        create_private(path)
    with path.open("a+b", buffering=0) as file:
        file.seek(max(0, file.tell() - 1))
        is_torn = file.read(1) not in (b"", b"\n")
        file.write(b"\n" * is_torn + text)


def _older(path: Path) -> Path:
    return path.with_suffix(".1.jsonl")
