"""`memhub hook`: pass an agent's prompt to the worker, and print the worker's answer.

It runs before every prompt, so it imports little. No plugin runs in this process, so none can
set its exit status, write to its output or keep it alive.
"""

import hashlib
import json
import os
import stat
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Client
from pathlib import Path
from typing import Any

from memhub.agents.command import memhub_command
from memhub.agents.protocols import PROTOCOLS
from memhub.api.errors import MemhubError

# This allows for a cold start and the plugins' deadline, and is less than any agent waits.
TIMEOUT_S = 15.0
MAX_INPUT_BYTES = 4_000_000
_TOO_SLOW = "Recall took too long. Run `memhub status` to see why."
# A process reads these once, so callers that differ in them cannot share a worker.
_START_VARIABLES = ("PYTHON", "HF_", "XDG_CACHE_HOME", "HOME", "TZ")


def run(home: str, agent: str) -> None:
    """Answer the prompt on standard input. A failure is shown to the person and blocks nothing."""
    replies: list[dict[str, Any]] = []
    folder = _find_home(home)

    def ask() -> None:
        try:
            replies.append(_ask(folder, agent))
        except Exception as error:
            replies.append({"warnings": [str(error)]})

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(TIMEOUT_S)
    reply = replies[0] if replies else {"warnings": [_TOO_SLOW]}
    output: dict[str, Any] = {}
    if context := reply.get("context"):
        event = PROTOCOLS[agent].event
        output["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": context}
    if reply["warnings"]:
        from memhub.api.commands import qualify_commands

        # The agents show this field to the person, and hide standard error.
        lines = "\n".join(f"memhub: {warning}" for warning in reply["warnings"])
        output["systemMessage"] = qualify_commands(lines, folder)
    if output:
        # With sys.stdout, a closed pipe would fail again at exit and set the status.
        with suppress(OSError), open(1, "wb", closefd=False) as stdout:
            stdout.write(json.dumps(output).encode() + b"\n")


def _find_home(named: str) -> Path:
    if named:
        return Path(os.path.abspath(os.path.expanduser(named)))
    from memhub.compat.profiles import default_home

    return default_home()


def _ask(home: Path, agent: str) -> dict[str, Any]:
    if agent not in PROTOCOLS:
        raise MemhubError(f"Usage: memhub [--home DIR] hook {'|'.join(PROTOCOLS)}")
    if not home.is_dir():
        raise MemhubError(f"The home {home} is not a folder. Run `memhub connect {agent}` again.")
    message = {"agent": agent, "input": _read_input(), "environment": dict(os.environ)}
    request, address = json.dumps(message).encode(), _socket_path(home)
    reply = _ask_running_worker(address, request) or _ask_new_worker(home, agent, address, request)
    if not reply:
        raise MemhubError("Recall ended without an answer. Run `memhub status` to see why.")
    return dict(json.loads(reply))


def _read_input() -> str:
    if os.isatty(0):
        raise MemhubError("An agent runs this. To try a message, run `memhub prefetch TEXT`.")
    data = b""
    # With sys.stdin, Python would abort at exit if this thread were still waiting for input.
    while chunk := os.read(0, 1 << 20):
        if len(data := data + chunk) > MAX_INPUT_BYTES:
            raise MemhubError(f"The prompt is over the limit of {MAX_INPUT_BYTES:,} bytes.")
    return data.decode("utf-8-sig", "replace")


def _socket_path(home: Path) -> str:
    """Return a path in a folder that only this user can enter, or "" if there is no such folder."""
    if sys.platform == "win32":
        return ""
    # The socket is not put in the home, because Hermes fails when it archives a socket.
    base = os.environ.get("XDG_RUNTIME_DIR") or os.environ.get("TMPDIR") or "/tmp"
    folder = Path(base, f"memhub-{os.getuid()}").absolute()
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
    except OSError:
        return ""
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        return ""
    variables = sorted(pair for pair in os.environ.items() if pair[0].startswith(_START_VARIABLES))
    identity = ascii((str(home), sys.executable, __file__, variables))
    return str(folder / hashlib.sha256(identity.encode()).hexdigest()[:16])


def _ask_running_worker(address: str, request: bytes) -> bytes:
    """Return the worker's reply, or b"" if none is running or it has quit to be replaced."""
    if not os.path.exists(address):
        return b""
    # Only bytes are exchanged: `send` and `recv` would unpickle what the peer sends.
    with suppress(OSError, EOFError), Client(address) as connection:
        connection.send_bytes(request)
        if connection.poll(TIMEOUT_S - 1):
            return connection.recv_bytes()
        Path(address).unlink(missing_ok=True)  # The next prompt must not wait for it too.
        raise MemhubError(_TOO_SLOW)
    return b""


def _ask_new_worker(home: Path, agent: str, address: str, request: bytes) -> bytes:
    """Start a worker, which answers through its pipes and then listens at `address`."""
    import subprocess

    worker = subprocess.Popen(
        memhub_command(home, "hook", agent, "--worker", address),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # An agent waits for a hook's pipes to close, and may signal its process group.
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        cwd=os.sep,
    )
    assert worker.stdin and worker.stdout
    with suppress(BrokenPipeError), worker.stdin:
        worker.stdin.write(request)
    return worker.stdout.readline()
