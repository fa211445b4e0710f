"""The process that answers prompt hooks, and keeps its imports and models loaded between them.

Every prompt gets a new hub, so settings are always read afresh.
"""

import faulthandler
import json
import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path

from memhub.agents.client import TIMEOUT_S
from memhub.agents.recall import answer
from memhub.api.errors import MemhubError
from memhub.compat.config_file import env_file
from memhub.hermes.install.ownership import as_owner_of, kept_for_owner
from memhub.hermes.install.record import InstallRecord
from memhub.hub import Hub, records
from memhub.manage import hook_log

_CHECK_INTERVAL_S = 2.0
_BUSY_WAIT_S, _BUSY_SAMPLE_S = 10.0, 0.2


def serve(home: Path, address: str) -> None:
    """Answer the request on standard input, and then those at `address`, unless it is empty."""
    request = sys.stdin.buffer.read()
    listener = _listen(address)
    inode = _inode(address)
    with open(os.dup(1), "wb", buffering=0) as replies:
        os.dup2(2, 1)  # Plugins may print.
        idle_at = _handle(home, request, replies.write) + time.time()
    if listener:
        with listener:
            code = _LoadedCode(home)
            while time.time() < idle_at and home.is_dir() and _inode(address) == inode:
                if not wait([listener], min(idle_at - time.time(), _CHECK_INTERVAL_S)):
                    continue
                if code.has_changed():
                    break  # Closing the socket makes the client start a new worker.
                with suppress(OSError, EOFError), Connection(listener.accept()[0].detach()) as peer:
                    if peer.poll(TIMEOUT_S):
                        idle_at = _handle(home, peer.recv_bytes(), peer.send_bytes) + time.time()
                code.remember()
            if _inode(address) == inode:  # Otherwise the path is another worker's by now.
                Path(address).unlink(missing_ok=True)
    _exit(home)


def _listen(address: str) -> socket.socket | None:
    # multiprocessing's Listener has no timeout, and deletes its path even if that was taken over.
    if not address:
        return None
    try:
        Path(address).unlink(missing_ok=True)
        return socket.create_server(address, family=socket.AF_UNIX)
    except OSError:
        return None


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


def _handle(home: Path, request: bytes, send: Callable[[bytes], object]) -> float:
    """Answer one request, and return how many seconds to wait for another."""
    hub = None
    with _watchdog():
        try:
            message = json.loads(request)
            _set_environment(message["environment"] | env_file(home) | {"HERMES_HOME": str(home)})
            with as_owner_of(home):
                hub = Hub(home, door="hook")
                context, warnings = answer(hub, message["agent"], message["input"])
        except Exception as error:
            context, warnings = "", [str(error) if isinstance(error, MemhubError) else repr(error)]
        records.flush()  # Before answering, so that `memhub why` can already show the turn.
    with suppress(OSError):  # The person may have cancelled the prompt.
        send(json.dumps({"context": context, "warnings": warnings}).encode() + b"\n")
    if not hub:
        return 0
    threading.Thread(target=_stop, args=(hub,), name="hook-stop", daemon=True).start()
    return hub.settings.hook_idle_s


def _stop(hub: Hub) -> None:
    with kept_for_owner(hub.home):
        hub.stop()


def _set_environment(wanted: dict[str, str]) -> None:
    """Take on the caller's environment variables, since settings may come from them."""
    for name in os.environ.keys() - wanted.keys():
        del os.environ[name]
    os.environ.update(wanted)


@contextmanager
def _watchdog() -> Iterator[None]:
    """End the process if the block takes longer than the client waits, even inside C code."""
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
    """Wait for background indexing. Otherwise a short-lived worker would never index a note."""
    for _ in range(round(_BUSY_WAIT_S / _BUSY_SAMPLE_S)):
        before = time.process_time()
        time.sleep(_BUSY_SAMPLE_S)
        if time.process_time() - before < _BUSY_SAMPLE_S / 50:
            return


class _LoadedCode:
    """Notices an upgrade, by watching the imported files and the folders on `sys.path`."""

    def __init__(self, home: Path) -> None:
        self._install_record = str(InstallRecord.path(home))
        self._modified: dict[str, int | None] = {}
        self.remember()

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
