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

from memhub.hermes import slot
from memhub.hermes.install import installer, launch, libraries, packages, requirements
from memhub.hermes.install.interpreter import Interpreter

_DECLARATION = """\
# Written by `memhub install`: the libraries that the code in lib/ needs.
[project]
name = "hermes-plugin-memhub"
version = "0"
requires-python = ">=3.11"
dependencies = {}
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
        scratch, lib = Path(name), launch.bundle_dir(Path(name))
        if folder.exists():
            ignore = shutil.ignore_patterns(lib.name, "__pycache__")
            shutil.copytree(folder, lib.parent, symlinks=True, ignore=ignore)
        slot.write_shim(scratch)
        lib.mkdir()
        ours = [] if launch.runs_from_bundle(home) else packages.our_distributions()
        if wanted := [*(packages.requirement_for(each, scratch) for each in ours), *plugins]:
            installer.into_folder(target, lib, ["--no-deps", *wanted])
        _carry_over(_installed_before(home, target, earlier_plugins), lib)
        needed = requirements.third_party(distributions(path=[str(lib)]), extras)
        declaration = _DECLARATION.format(json.dumps(needed, indent=4))
        (lib.parent / "pyproject.toml").write_text(declaration, encoding="utf-8")
        # The slow download comes first, so that a kill during it leaves the old bundle whole.
        libraries.stage(scratch, target, needed, requirements.pins(target))
        with _swapped(Path(os.path.realpath(folder)), lib.parent, scratch / "previous"):
            libraries.commit(home, scratch, target)


def uninstall(home: Path) -> None:
    """Remove the shim, and any bundle with its libraries."""
    libraries.remove(home)
    # This comes last, because the running code may be among what it removes.
    slot.remove_shim(home, launch.bundle_dir(home).name, "pyproject.toml")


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
