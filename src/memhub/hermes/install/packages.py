"""Installing this memhub, and the plugins beside it, into Hermes's environment."""

import importlib
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Collection, Sequence
from importlib.metadata import Distribution, distribution, entry_points
from pathlib import Path

import memhub
from memhub.api.errors import MemhubError
from memhub.hermes import slot
from memhub.hermes.install import installer, requirements
from memhub.hermes.install.interpreter import Interpreter, is_running_in
from memhub.hermes.install.origin import origin_of, repack


def plugin_reference(given: str) -> str:
    """Return the folder, wheel or URL that the user named, in a form that works anywhere."""
    if "://" in given:
        return given
    path = Path(given).expanduser().absolute()
    if path.is_file() or any((path / name).exists() for name in ("pyproject.toml", "setup.py")):
        return str(path)
    raise MemhubError(
        f"{given} is not a package folder, wheel or URL. "
        "Give its path, since nothing is installed by name."
    )


def install(target: Interpreter, plugins: Sequence[str], extras: Collection[str]) -> None:
    ours = [] if target.is_running else our_distributions()
    with tempfile.TemporaryDirectory() as scratch:
        wanted = [requirement_for(each, Path(scratch), extras) for each in ours]
        again = [each.name for each in ours]
        installer.into_environment(target, [*wanted, *plugins], requirements.pins(target), again)


def add_embeddings_to_clone() -> bool:
    """Add the `semantic` extra to a clone's `uv run` environment. Return False in any other.

    It cannot be a default there, since uv would then fail where onnxruntime has no wheel.
    """
    clone, uv = Path(memhub.__file__).parents[2], os.environ.get("UV")
    if not (uv and is_running_in(str(clone / ".venv"))):
        return False
    sync = [uv, "sync", "--quiet", "--inexact", "--extra", "semantic", "--project", str(clone)]
    if subprocess.call([*sync, "--python", sys.executable]):
        raise MemhubError("Embeddings cannot be installed here, so search uses keywords only.")
    importlib.invalidate_caches()
    return True


def reinstall_command(home: Path, plugins: Sequence[str]) -> str:
    """Return the advice on how to install memhub again if Hermes's environment is rebuilt."""
    if slot.is_cloned_by_hermes(home):
        return "`hermes plugins update memhub`"
    arguments = shlex.join(["--home", str(home), "install", *plugins])
    origin = origin_of(distribution("memhub"))
    if origin and origin.path and origin.path.is_dir():
        return f"`uv run --project {shlex.quote(str(origin.path))} memhub {arguments}`"
    if origin and origin.url.startswith("git+"):
        source = shlex.quote(f"memhub[plugins] @ {origin.reference}")
        return f"`uvx --from {source} memhub {arguments}`"
    return f"`memhub {arguments}` from an environment with memhub's wheels"


def our_distributions() -> list[Distribution]:
    """Return the distributions of the running memhub and of its installed plugins."""
    plugins = (point.dist for point in entry_points(group="memhub") if point.dist)
    return list({each.name: each for each in (distribution("memhub"), *plugins)}.values())


def requirement_for(installed: Distribution, scratch: Path, extras: Collection[str] = ()) -> str:
    """Return a requirement with the distribution's path or URL, or a wheel built in `scratch`."""
    reference = (origin_of(installed) or repack(installed, scratch)).reference
    if not installer.find_uv():
        # Old pips refuse `name @ git+file:///...`, but take the same with the host spelt out.
        reference = reference.replace("git+file:///", "git+file://localhost/")
    suffix = f"[{','.join(extras)}]" if extras and installed.name == "memhub" else ""
    return f"{installed.name}{suffix} @ {reference}"
