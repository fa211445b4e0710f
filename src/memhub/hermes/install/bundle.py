"""Installing into the home, so that nothing is lost when Hermes's environment is rebuilt.

`plugins/memhub/lib` holds memhub and its plugins, and `pyproject.toml` beside it declares the
libraries that they need. `hermes pm` installs those; without it they go to `memhub-libraries`.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from memhub.api.errors import MemhubError
from memhub.compat.memory import OVERRIDE_PATTERN_FILE
from memhub.hermes import slot
from memhub.hermes.install import installer, launch, libraries, packages, requirements
from memhub.hermes.install.interpreter import Interpreter, running_interpreter

_DECLARATION = """\
# The libraries that the code in lib/ needs. memhub writes this file.
[project]
name = "hermes-plugin-memhub"
version = "0"
requires-python = ">=3.11"
dependencies = {}
"""
_AFTER_INSTALL = """\
To finish, run `hermes memory setup memhub`. It installs memhub's libraries, asks a few questions
and makes memhub the memory provider. The provider that you use now goes on working inside memhub.
"""


def install(
    home: Path,
    target: Interpreter,
    plugins: Sequence[str],
    earlier_plugins: Sequence[str],
    extras: Collection[str],
) -> None:
    """Replace the bundle, keeping the plugins that it holds. A failure changes nothing."""
    folder = slot.shim_dir(home)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".memhub-", dir=home) as name:
        scratch = Path(name)
        if folder.exists():
            ignore = shutil.ignore_patterns("lib", "__pycache__")
            shutil.copytree(folder, slot.shim_dir(scratch), symlinks=True, ignore=ignore)
        ours = [] if launch.runs_from_bundle(home) else packages.our_distributions()
        kept = _installed_before(home, target, earlier_plugins)
        needed = _build(scratch, target, ours, plugins, kept, extras)
        # The slow download comes first, so that an interruption leaves the old bundle whole.
        libraries.stage(scratch, target, needed, requirements.pins(target))
        with _swapped(Path(os.path.realpath(folder)), slot.shim_dir(scratch), scratch / "previous"):
            libraries.commit(home, scratch, target)


def export(folder: Path, plugins: Sequence[str], extras: Collection[str]) -> None:
    """Write the bundle into `folder`, to be committed to git for `hermes plugins install`."""
    others = {path.name for path in folder.glob("*")} - {".git"}
    if others and not (folder / "lib/memhub").is_dir():
        raise MemhubError(f"{folder} holds other files. Name a new folder, or an earlier bundle.")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        _build(scratch, running_interpreter(), packages.our_distributions(), plugins, (), extras)
        # What the installer noted about this machine is not published.
        private = shutil.ignore_patterns("__pycache__", "direct_url.json", "uv_cache.json")
        for subfolder in ("lib", "dashboard"):
            shutil.rmtree(folder / subfolder, ignore_errors=True)
        shutil.copytree(slot.shim_dir(scratch), folder, ignore=private, dirs_exist_ok=True)
    (folder / ".gitignore").write_text("__pycache__/\n", encoding="utf-8")
    (folder / "after-install.md").write_text(_AFTER_INSTALL, encoding="utf-8")


def uninstall(home: Path) -> None:
    """Remove the shim, and any bundle with its libraries. What Hermes cloned is left to Hermes."""
    libraries.remove(home)
    if not slot.is_cloned_by_hermes(home):
        # This comes last, because the running code may be among what it removes.
        slot.remove_shim(home, launch.bundle_dir(home).name, "pyproject.toml")


def _build(
    scratch: Path,
    target: Interpreter,
    ours: Iterable[Distribution],
    plugins: Sequence[str],
    kept: Iterable[Distribution],
    extras: Collection[str],
) -> list[str]:
    """Build a bundle in the home `scratch`, and return the libraries that it declares."""
    slot.write_shim(scratch)
    (lib := launch.bundle_dir(scratch)).mkdir()
    if wanted := [*(packages.requirement_for(each, scratch) for each in ours), *plugins]:
        installer.into_folder(target, lib, ["--no-deps", *wanted])
    _carry_over(kept, lib)
    (lib / "memhub/compat" / OVERRIDE_PATTERN_FILE.name).unlink(missing_ok=True)
    needed = requirements.third_party(distributions(path=[str(lib)]), extras)
    declaration = _DECLARATION.format(json.dumps(needed, indent=4))
    (lib.parent / "pyproject.toml").write_text(declaration, encoding="utf-8")
    return needed


def _installed_before(
    home: Path, target: Interpreter, references: Sequence[str]
) -> Iterator[Distribution]:
    """Yield the bundle's packages, and the user's plugins that are in Hermes's environment."""
    yield from distributions(path=[str(launch.bundle_dir(home))])
    urls = [each if "://" in each else Path(each).as_uri() for each in references]
    for each in distributions(path=[str(target.site_packages)]):
        origin = json.loads(each.read_text("direct_url.json") or "{}")
        is_named = "url" in origin and any(origin["url"] in url for url in urls)
        if is_named and not origin.get("dir_info", {}).get("editable"):
            yield each


def _carry_over(candidates: Iterable[Distribution], lib: Path) -> None:
    """Copy into `lib` each of these distributions that it does not hold yet."""
    present = {canonicalize_name(each.name) for each in distributions(path=[str(lib)])}
    for each in candidates:
        if canonicalize_name(each.name) not in present:
            present.add(canonicalize_name(each.name))
            for file in each.files or ():
                if file.parts[0] not in ("..", "bin") and Path(file.locate()).exists():
                    (lib / file).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(file.locate(), lib / file)


@contextmanager
def _swapped(folder: Path, new: Path, aside: Path) -> Iterator[None]:
    """Put `new` in the folder's place, and the old one back if the block fails."""
    with ExitStack() as undo:
        if folder.exists():
            shutil.move(folder, aside)
            undo.callback(shutil.move, aside, folder)
        undo.callback(shutil.rmtree, folder, ignore_errors=True)
        shutil.move(new, folder)
        yield
        undo.pop_all()
