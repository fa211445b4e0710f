"""Finding the Python that Hermes runs in."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from memhub._errors import MemhubError
from memhub._host import default_home

_PROBE = """
import importlib.metadata as metadata, importlib.util as util, json, sys
installed = {each.name: each.version for each in metadata.distributions() if each.name}
print(json.dumps({
    "prefix": sys.prefix,
    "has_hermes": bool(util.find_spec("hermes_cli")),
    "has_pip": bool(util.find_spec("pip")),
    "installed": installed,
    "requires": [line for each in metadata.distributions(name="hermes-agent")
                 for line in each.requires or ()],
}))
"""
_PIN = re.compile(r"([\w.-]+)\s*(?:\[[^]]*\])?\s*\(?==\s*([\w.+!]+)\)?\s*(?:;|$)")
_BIN, _PYTHON = ("Scripts", "python.exe") if sys.platform == "win32" else ("bin", "python")


@dataclass(frozen=True)
class Interpreter:
    python: Path
    prefix: str
    has_pip: bool
    pins: tuple[str, ...]
    """Constraints that hold every version that Hermes or one of its extras pins."""

    @property
    def is_running(self) -> bool:
        return is_running_in(self.prefix)


def is_running_in(prefix: str) -> bool:
    # Virtual environments share one executable behind symlinks, so compare their folders.
    return os.path.realpath(prefix) == os.path.realpath(sys.prefix)


def find_interpreter(home: Path, named: Path | None, recorded: str) -> Interpreter:
    if named:
        python = Path(shutil.which(named) or named.expanduser()).absolute()
        python = python / _BIN / _PYTHON if python.is_dir() else python
        if found := _probe(python):
            return found
        raise MemhubError(f"{python} is not a Python with Hermes in it. Correct --python.")
    for python in _candidates(home, recorded):
        if found := _probe(python):
            return found
    raise MemhubError("Hermes was not found. Name its interpreter: memhub install --python PATH")


def _candidates(home: Path, recorded: str) -> Iterator[Path]:
    yield Path(sys.executable)
    if recorded:
        yield Path(recorded)
    if command := shutil.which("hermes"):
        launcher = Path(command).resolve()
        with launcher.open("rb") as file:
            head = file.read(4096).decode(errors="replace")
        # A shebang, or a shell wrapper that starts the real launcher.
        for match in re.finditer(r"""["'](/[^"'\n]+)["']|(/[^\s"']+)""", head):
            named = Path(os.path.expandvars(match[1] or match[2]))
            if named.name.startswith("python"):
                yield named
            elif named.name == "hermes":
                yield named.with_name(_PYTHON)
        yield launcher.with_name(_PYTHON)
    for root in (home, default_home(), Path.home() / ".hermes", Path("/usr/local/lib")):
        for venv in ("venv", ".venv"):
            yield root / "hermes-agent" / venv / _BIN / _PYTHON


def _probe(python: Path) -> Interpreter | None:
    try:
        done = subprocess.run([python, "-P", "-c", _PROBE], capture_output=True, timeout=60)
        facts = json.loads(done.stdout.splitlines()[-1])
    except (OSError, ValueError, IndexError, subprocess.TimeoutExpired):
        return None
    if not facts["has_hermes"]:
        return None
    installed = {_canonical(name): version for name, version in facts["installed"].items()}
    pinned = {_canonical(m[1]): m[2] for line in facts["requires"] if (m := _PIN.match(line))}
    pins = tuple(f"{name}=={installed.get(name, version)}" for name, version in pinned.items())
    return Interpreter(python, facts["prefix"], facts["has_pip"], pins)


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
