"""Starting the copy of memhub that Hermes uses for a home.

Installed shims import this module when libraries are missing, so it must import none.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

import memhub
from memhub.api.errors import MemhubError
from memhub.compat import package_manager
from memhub.hermes import slot
from memhub.hermes.install import libraries
from memhub.hermes.install.interpreter import find_interpreter, is_running_in
from memhub.hermes.install.ownership import kept_for_owner
from memhub.hermes.install.record import InstallRecord


def bundle_dir(home: Path) -> Path:
    return slot.shim_dir(home) / "lib"


def is_bundled(home: Path) -> bool:
    return bundle_dir(home).is_dir()


def runs_from_bundle(home: Path | None = None) -> bool:
    """Return True if this code runs from that home's bundle, or from any bundle by default."""
    folder = Path(memhub.__file__).parents[1]
    if home is None:
        return folder.parts[-3:] == bundle_dir(Path()).parts
    return folder.resolve() == bundle_dir(home).resolve()


def command(home: Path, python: Path | str = "") -> list[str]:
    """Return a command that starts this home's memhub and still works after Hermes updates."""
    if not is_bundled(home):
        return [str(python or sys.executable), "-P", "-m", "memhub"]
    if not python:
        # pm deletes its environments, but keeps the Python that they link to.
        is_managed = InstallRecord.load(home).checkout
        python = os.path.realpath(sys.executable) if is_managed else sys.executable
    return [str(python), "-P", str(slot.shim_dir(home) / "__main__.py")]


def hand_over(home: Path, arguments: Sequence[str]) -> None:
    """Restart the command in the copy of memhub that Hermes uses, to see the same plugins."""
    record = InstallRecord.load(home)
    if is_bundled(home):
        if not runs_from_bundle(home):
            _replace_process([*command(home, sys.executable), *arguments])
    elif record.python and not is_running_in(record.prefix):
        if not (Path(record.python).exists() and Path(record.package, "__init__.py").exists()):
            raise MemhubError(
                f"memhub is missing from Hermes's environment, {record.prefix}, perhaps after an "
                f"update. Your data is untouched. To get it back, run {record.reinstall_in(home)}."
            )
        _replace_process([*command(home, record.python), *arguments])


def enter_hermes(home: Path, arguments: Sequence[str]) -> None:
    """Restart the bundle under Hermes's current interpreter, if this is another one."""
    record = InstallRecord.load(home)
    if not os.path.exists(record.checkout or record.python):
        try:
            record = find_interpreter(home).recorded_in(record)
        except MemhubError:
            return  # Without Hermes, this Python may still have the libraries.
    if record.checkout:
        if python := package_manager.activate(Path(record.checkout)):
            _replace_process([*command(home, python), *arguments])
    elif sys.executable != record.python and not is_running_in(record.prefix):
        _replace_process([*command(home, record.python), *arguments])


def restore_libraries(home: Path, arguments: Sequence[str]) -> NoReturn:
    """Install the bundle's missing libraries, and then run the command again."""
    target = find_interpreter(home)
    (host,) = distributions(name="memhub", path=[str(bundle_dir(home))])
    with kept_for_owner(home), TemporaryDirectory(prefix=".memhub-", dir=home) as scratch:
        needed = [line for line in host.requires or () if "extra ==" not in line]
        libraries.stage(Path(scratch), target, needed, pins=())
        libraries.commit(home, Path(scratch), target)
        target.recorded_in(InstallRecord.load(home)).save(home)
    _replace_process([*command(home, target.python), *arguments])


def _replace_process(arguments: list[str]) -> NoReturn:
    if sys.platform == "win32":  # Its exec returns to the shell at once.
        raise SystemExit(subprocess.call(arguments))
    os.execv(arguments[0], arguments)
