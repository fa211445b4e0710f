"""Running uv, or else pip, for Hermes's interpreter."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from memhub.api.errors import MemhubError
from memhub.hermes.install.interpreter import Interpreter


def find_uv() -> str | None:
    return shutil.which(os.environ.get("UV", "uv")) or shutil.which("uv")


def into_environment(
    target: Interpreter, requirements: Sequence[str], pins: Sequence[str], again: Sequence[str] = ()
) -> None:
    """Install packages. Those named in `again` are replaced even if the version is the same."""
    # --upgrade is never passed, because it would also upgrade Hermes's own packages.
    if find_uv():
        _run(target, [*(f"--reinstall-package={name}" for name in again), *requirements], pins)
    else:
        _run(target, requirements, pins)
        _run(target, ["--force-reinstall", "--no-deps", *requirements], pins)


def into_folder(
    target: Interpreter, folder: Path, arguments: Sequence[str], pins: Sequence[str] = ()
) -> None:
    # Files are copied, because uv's cache may be another user's or on another volume.
    options = ["--link-mode=copy"] if find_uv() else []
    if options and sys.dont_write_bytecode:
        # As in Hermes's Docker image, where each start would otherwise compile the code again.
        options.append("--compile-bytecode")
    _run(target, ["--target", str(folder), *options, *arguments], pins)
    # Scripts there would name an interpreter that the next update removes.
    shutil.rmtree(folder / "bin", ignore_errors=True)
    (folder / ".lock").unlink(missing_ok=True)


def _run(target: Interpreter, arguments: Sequence[str], pins: Sequence[str]) -> None:
    # It runs in an empty folder, so that no project's own uv settings apply.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pins.txt").write_text("\n".join(pins), encoding="utf-8")
        command = [*_install_command(target), "--constraint", "pins.txt", *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise MemhubError(
            f"{done.stderr.strip()}\nThe packages could not be installed beside Hermes's "
            f"pins in {target.prefix}. Fix the error above, then try again."
        )


def _install_command(target: Interpreter) -> list[str]:
    python = str(target.python)
    if uv := find_uv():
        return [uv, "pip", "install", "--python", python, "--no-sources"]
    if target.has_pip:
        return [python, "-m", "pip", "install"]
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "--python", python, "install"]
    raise MemhubError("Installing needs uv or pip, and neither was found. Install uv.")
