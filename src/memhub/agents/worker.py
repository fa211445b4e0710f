"""The process that answers prompt hooks, and keeps its imports and models loaded between them.

Every prompt gets a new hub, so settings are always read afresh.
"""

import faulthandler
import json
import os
import select
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memhub.agents.client import TIMEOUT_S
from memhub.agents.recall import answer
from memhub.api.errors import MemhubError
from memhub.hermes.gateway import env_file
from memhub.hermes.install.ownership import as_owner_of, kept_for_owner
from memhub.hermes.install.record import InstallRecord
from memhub.hub import Hub, records
from memhub.manage import hook_log

_CHECK_INTERVAL_S = 2.0
_BUSY_WAIT_S, _BUSY_SAMPLE_S = 10.0, 0.2


def serve_once(home: Path) -> None:
    """Answer the one request on standard input."""
    request = sys.stdin.buffer.read()
    with open(os.dup(1), "wb", buffering=0) as replies:
        os.dup2(2, 1)  # Plugins may print.
        _handle(home, request, replies.write)
    _exit(home)


def serve(home: Path, inode: int) -> None:
    """Answer on the socket that is standard input, until idle, replaced or out of date."""
    listener = socket.socket(fileno=os.dup(0))
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    address = Path(listener.getsockname())

    def is_reachable() -> bool:
        return address.exists() and address.stat().st_ino == inode

    code, idle_at = _LoadedCode(home), 0.0
    while True:
        wait_s = min(max(idle_at - time.time(), 0), _CHECK_INTERVAL_S)
        if not select.select([listener], [], [], wait_s)[0]:
            if time.time() >= idle_at or not (home.is_dir() and is_reachable()):
                break
        elif code.has_changed():
            break  # Closing the socket makes the client start a new worker.
        else:
            with suppress(OSError), listener.accept()[0] as connection:
                connection.settimeout(TIMEOUT_S)
                with connection.makefile("rb") as requests:
                    request = requests.read()
                idle_at = time.time() + _handle(home, request, connection.sendall)
            code.remember()
    if is_reachable():
        address.unlink(missing_ok=True)
    listener.close()
    _exit(home)


def _handle(home: Path, request: bytes, send: Callable[[bytes], object]) -> float:
    """Answer one request. Returns how many seconds to wait for another."""
    hub = None
    with _watchdog():
        try:
            message = json.loads(request)
            _set_environment(message["environment"] | env_file(home) | {"HERMES_HOME": str(home)})
            with as_owner_of(home):
                hub = Hub(home, door="hook")
                output, warnings = answer(hub, message["agent"], message["input"])
        except Exception as error:
            output, warnings = "", [str(error) if isinstance(error, MemhubError) else repr(error)]
        records.flush()  # Whoever has the answer can find the turn in `memhub why`.
    with suppress(OSError):  # The person may have cancelled the prompt.
        send(json.dumps({"output": output, "warnings": warnings}).encode() + b"\n")
    if not hub:
        return 0
    threading.Thread(target=_stop, args=(hub,), name="hook-stop", daemon=True).start()
    return hub.settings.hook_idle_s


def _stop(hub: Hub) -> None:
    with kept_for_owner(hub.home):
        hub.stop()


def _set_environment(wanted: dict[str, str]) -> None:
    """Settings may come from variables, and each prompt is owed its own caller's."""
    for name in os.environ.keys() - wanted.keys():
        del os.environ[name]
    os.environ.update(wanted)


@contextmanager
def _watchdog() -> Iterator[None]:
    """End the process if the block outlasts the client's patience, even inside C code."""
    faulthandler.dump_traceback_later(TIMEOUT_S, exit=True, file=2)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def _exit(home: Path) -> None:
    with _watchdog():
        for thread in threading.enumerate():
            if thread.name == "hook-stop":
                thread.join()
        hook_log.expire(home)
        _wait_while_busy()
    os._exit(0)  # An ordinary exit would wait for any thread that a plugin left running.


def _wait_while_busy() -> None:
    """Let indexing in the background finish, or short-lived workers would never see a new note."""
    for _ in range(round(_BUSY_WAIT_S / _BUSY_SAMPLE_S)):
        before = time.process_time()
        time.sleep(_BUSY_SAMPLE_S)
        if time.process_time() - before < _BUSY_SAMPLE_S / 50:
            return


class _LoadedCode:
    """The files that this process has imported, and the folders where packages get installed."""

    def __init__(self, home: Path) -> None:
        self._install_record = str(InstallRecord.path(home))
        self._modified: dict[str, int | None] = {}

    def remember(self) -> None:
        modules = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
        files = (module.get("__file__") for module in modules)
        for path in (self._install_record, *sys.path, *files):
            if isinstance(path, str) and path not in self._modified:
                self._modified[path] = _modified(path)

    def has_changed(self) -> bool:
        return any(_modified(path) != then for path, then in self._modified.items())


def _modified(path: str) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None
