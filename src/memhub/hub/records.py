"""What happened lately, for `memhub why` and `memhub status`.

One JSON object per line, in a private file that is rotated once, written off the turn's path.
"""

import atexit
import json
import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import Context
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from memhub.api.files import create_private, write_text
from memhub.api.hub_settings import state_dir
from memhub.api.masking import Mask, mask_secrets, mask_values
from memhub.api.values import Problem
from memhub.hub.plugins.calls import spawn

FORMAT = 1
MAX_BYTES = 1_000_000
# Long enough for the turn to have moved on to its model call.
_PAUSE_S = 0.02

log = logging.getLogger("memhub")
Record = dict[str, Any]

_waiting: deque[tuple[Path, Callable[[], Record]]] = deque(maxlen=2_000)
_writing = threading.Lock()
_writer = threading.Lock()


class Records:
    def __init__(self, home: Path) -> None:
        self.mask: Mask = mask_secrets
        self.path = state_dir(home) / "records.jsonl"
        self.files = (self.path, _older(self.path))

    def add(self, kind: str, describe: Callable[[], Record]) -> None:
        head = {"version": FORMAT, "kind": kind, "time": time.time()}
        _waiting.append((self.path, lambda: mask_values(head | describe(), self.mask)))
        if _writer.acquire(blocking=False) and not spawn("records", _write_soon, Context()):
            _writer.release()
            flush()

    def fault(self, plugin: str, problem: Problem) -> None:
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
                    continue  # Torn by a crash or a full disk.
                if isinstance(record, dict) and record.get("version") == FORMAT:
                    yield record

    def rewrite(self, change: Callable[[Record], Record]) -> None:
        """Change every record, and drop the lines that are torn."""
        flush()
        with _writing:
            for path in filter(Path.exists, self.files):
                lines = []
                for line in path.read_bytes().splitlines():
                    with suppress(ValueError):
                        lines.append(json.dumps(change(json.loads(line))) + "\n")
                write_text(path, "".join(lines))


def _write_soon() -> None:
    try:
        time.sleep(_PAUSE_S)
    finally:
        # Released first, so that a record added during the flush gets a writer of its own.
        _writer.release()
    flush()


@atexit.register
def flush() -> None:
    with _writing:
        batch = [_waiting.popleft() for _ in range(len(_waiting))]
        for path, records in groupby(batch, key=itemgetter(0)):
            try:
                _append(path, [json.dumps(describe()).encode() + b"\n" for _, describe in records])
            except OSError as error:
                log.warning("Cannot write %s: %s", path, error)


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
