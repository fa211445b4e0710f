"""Installing this memhub, and the plugins beside it, into Hermes's environment."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.metadata import Distribution, distribution, entry_points
from importlib.util import find_spec
from pathlib import Path

from memhub._errors import MemhubError
from memhub.hermes.install.interpreter import Interpreter
from memhub.hermes.install.origin import origin_of, repack

# An extra goes along if this memhub has it.
_EXTRAS = {"mcp": "mcp", "semantic": "tokenizers"}


def plugin_reference(given: str) -> str:
    """A folder, wheel or URL that the user named, in a form that works from any folder."""
    if "://" in given:
        return given
    path = Path(given).expanduser().absolute()
    if path.is_file() or any((path / name).exists() for name in ("pyproject.toml", "setup.py")):
        return str(path)
    raise MemhubError(
        f"{given} is no package folder, wheel or URL. Give its path: nothing is installed by name."
    )


def install(target: Interpreter, plugins: Sequence[str]) -> None:
    ours = [] if target.is_running else _our_distributions()
    if not (ours or plugins):
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "pins.txt").write_text("\n".join(target.pins), encoding="utf-8")
        requirements = [*(_requirement(each, folder) for each in ours), *plugins]
        for command in _commands(target, [each.name for each in ours]):
            # From an empty folder, so that no project's own uv settings apply.
            done = subprocess.run(
                [*command, "--constraint", "pins.txt", *requirements],
                cwd=folder,
                capture_output=True,
                text=True,
                errors="replace",
            )
            if done.returncode:
                raise MemhubError(
                    f"{done.stderr.strip()}\nThe packages could not be installed beside Hermes's "
                    f"pins in {target.prefix}. Mend what is named above, then try again."
                )


def reinstall_command(home: Path, plugins: Sequence[str]) -> str:
    """What brings memhub back if Hermes's environment is rebuilt, for a person to read."""
    arguments = shlex.join(["--home", str(home), "install", *plugins])
    origin = origin_of(distribution("memhub"))
    if origin and origin.path and origin.path.is_dir():
        return f"`uv run --project {shlex.quote(str(origin.path))} memhub {arguments}`"
    if origin and origin.url.startswith("git+"):
        return f"`uvx --from {shlex.quote(f'memhub[all] @ {origin.reference}')} memhub {arguments}`"
    return f"`memhub {arguments}` from an environment with memhub's wheels"


def _our_distributions() -> list[Distribution]:
    plugins = (point.dist for point in entry_points(group="memhub") if point.dist)
    return list({each.name: each for each in (distribution("memhub"), *plugins)}.values())


def _requirement(installed: Distribution, scratch: Path) -> str:
    origin = origin_of(installed) or repack(installed, scratch)
    extras = [extra for extra, module in _EXTRAS.items() if find_spec(module)]
    suffix = f"[{','.join(extras)}]" if extras and installed.name == "memhub" else ""
    # Old pips refuse `name @ git+file:///...`, but take the same with the host spelt out.
    reference = origin.reference.replace("git+file:///", "git+file://localhost/")
    return f"{installed.name}{suffix} @ {reference if _uv() is None else origin.reference}"


def _uv() -> str | None:
    return shutil.which(os.environ.get("UV", "uv")) or shutil.which("uv")


def _commands(target: Interpreter, reinstall: Sequence[str]) -> list[list[str]]:
    python = str(target.python)
    if uv := _uv():
        # Never --upgrade, which would move packages that Hermes is happy with.
        again = [f"--reinstall-package={name}" for name in reinstall]
        return [[uv, "pip", "install", "--python", python, "--no-sources", *again]]
    if target.has_pip:
        pip = [python, "-m", "pip", "install"]
    elif find_spec("pip"):
        pip = [sys.executable, "-m", "pip", "--python", python, "install"]
    else:
        raise MemhubError("Installing needs uv or pip, and neither was found. Install uv.")
    # pip leaves a wheel alone when its version is installed already.
    return [pip, [*pip, "--force-reinstall", "--no-deps"]]
