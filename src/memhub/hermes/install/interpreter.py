"""Finding the Python that Hermes runs in."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from memhub.api.errors import MemhubError
from memhub.compat import package_manager
from memhub.compat.features import loaded_checkout
from memhub.compat.profiles import default_home
from memhub.hermes.install.record import InstallRecord

_PROBE = """
import importlib.metadata as metadata, importlib.util as util, json, sys, sysconfig
sys.path += sys.argv[1:]
hermes = util.find_spec("hermes_cli")
print(json.dumps({
    "prefix": sys.prefix,
    "site_packages": sysconfig.get_path("purelib"),
    "cache_tag": sys.implementation.cache_tag,
    "hermes": hermes and hermes.origin,
    "has_pip": bool(util.find_spec("pip")),
    "installed": {each.name: each.version for each in metadata.distributions() if each.name},
    "requires": [line for each in metadata.distributions(name="hermes-agent")
                 for line in each.requires or ()],
}))
"""
_BIN, _PYTHON = ("Scripts", "python.exe") if sys.platform == "win32" else ("bin", "python")


@dataclass(frozen=True)
class Interpreter:
    """A Python that can import Hermes, and what is installed in it."""

    python: Path
    prefix: str
    site_packages: Path
    cache_tag: str
    """A tag such as `cpython-314`. Compiled libraries fit only a Python with the same tag."""
    has_pip: bool
    installed: Mapping[str, str]
    hermes_requires: tuple[str, ...]
    checkout: Path
    """The folder that holds Hermes's code."""
    is_managed: bool = False
    """True if `hermes pm` owns the environment."""

    @property
    def is_running(self) -> bool:
        return is_running_in(self.prefix)

    def recorded_in(self, record: InstallRecord) -> InstallRecord:
        """Return a copy of the record that names this interpreter."""
        checkout = str(self.checkout) if self.is_managed else ""
        return replace(record, python=str(self.python), prefix=self.prefix, checkout=checkout)


def is_running_in(prefix: str) -> bool:
    # Virtual environments share one executable behind symlinks, so compare their folders.
    return os.path.realpath(prefix) == os.path.realpath(sys.prefix)


def find_interpreter(home: Path, named: Path | None = None) -> Interpreter:
    """Find Hermes's Python. `named` may be a Python, a virtual environment or a checkout."""
    record = InstallRecord.load(home)
    places = list(_usual_places(home, record))
    if not named:
        if found := next(filter(None, (_inspect(place, home) for place in places)), None):
            return found
        raise MemhubError(
            "Hermes was not found. Name its interpreter with `memhub install --python PATH`."
        )
    path = Path(shutil.which(named) or named.expanduser()).absolute()
    found = _inspect(path, home)
    if not (found and found.is_managed):
        # pm's own Pythons do not know the checkout: they have no Hermes, or a snapshot of it.
        checkouts = (package_manager.managed_python(place, home) and place for place in places)
        managed = next((_inspect(each, home) for each in checkouts if each), None)
        if managed and _belongs_to(managed, path, found):
            return managed
    if found:
        return found
    raise MemhubError(f"{path} is not a Python with Hermes in it. Correct --python.")


def running_interpreter() -> Interpreter:
    """Describe this Python, whether or not it has Hermes."""
    if found := _probe(Path(sys.executable), needs_hermes=False):
        return found
    raise MemhubError(f"{sys.executable} cannot be started. Run memhub with another Python.")


def _belongs_to(managed: Interpreter, path: Path, found: Interpreter | None) -> bool:
    """Return True if the Python at `path` is one that pm made for the `managed` Hermes."""
    if found:  # pm keeps its environments side by side, as <environments>/<id>/venv.
        return Path(found.prefix).resolve().parents[1:2] == Path(managed.prefix).parents[1:2]
    return path.resolve() == managed.python.resolve()


def _usual_places(home: Path, record: InstallRecord) -> Iterator[Path]:
    """Yield interpreters, virtual environments and checkouts, the likeliest first."""
    if checkout := loaded_checkout():
        yield checkout
    if record.checkout:
        yield Path(record.checkout)
    yield Path(sys.executable)
    if record.python:
        yield Path(record.python)
    if command := shutil.which("hermes"):
        yield from _named_by_launcher(Path(command).resolve())
    for root in (home, default_home(), Path.home() / ".hermes", Path("/usr/local/lib")):
        yield from (root / "hermes-agent" / each for each in ("", "venv", ".venv"))
    yield Path("/opt/hermes/.venv")  # In Hermes's Docker image.


def _named_by_launcher(launcher: Path) -> Iterator[Path]:
    with launcher.open("rb") as file:
        head = file.read(4096).decode(errors="replace")
    # A shebang, or a shell wrapper that starts the real launcher.
    paths = re.finditer(r"""["'](/[^"'\n]+)["']|(/[^\s"']+)""", head)
    for path in (*(Path(os.path.expandvars(each[1] or each[2])) for each in paths), launcher):
        if path.name.startswith("python"):
            yield path
        elif path.parent.parts[-2:] == (".hermes", "bin"):
            yield path.parents[2]
        elif path.stem == "hermes":
            yield path.with_name(_PYTHON)
        elif (path / "hermes_cli").is_dir():
            yield path


def _inspect(place: Path, home: Path) -> Interpreter | None:
    found = _probe(place / _BIN / _PYTHON if place.is_dir() else place)
    checkout = found.checkout if found else place
    # Once pm has built an environment, Hermes ignores the one that it was installed with.
    python = package_manager.managed_python(checkout, home)
    if python and (managed := _probe(python, checkout)):
        return replace(managed, checkout=checkout, is_managed=True)
    return found


def _probe(python: Path, *more_paths: Path, needs_hermes: bool = True) -> Interpreter | None:
    try:
        command: list[Path | str] = [python, "-P", "-c", _PROBE, *more_paths]
        done = subprocess.run(command, capture_output=True, timeout=60)
        facts = json.loads(done.stdout.splitlines()[-1])
    except (OSError, ValueError, IndexError, subprocess.TimeoutExpired):
        return None
    if needs_hermes and not facts["hermes"]:
        return None
    return Interpreter(
        python=python,
        prefix=facts["prefix"],
        site_packages=Path(facts["site_packages"]),
        cache_tag=facts["cache_tag"],
        has_pip=facts["has_pip"],
        installed=facts["installed"],
        hermes_requires=tuple(facts["requires"]),
        checkout=Path(facts["hermes"] or "").parent.parent,
    )
