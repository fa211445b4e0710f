"""Getting a bundle's third-party libraries. This runs when they are missing, so it uses none."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from memhub.compat import package_manager
from memhub.hermes import slot
from memhub.hermes.install import installer
from memhub.hermes.install.interpreter import Interpreter


def _folder(home: Path) -> Path:
    return home / "memhub-libraries"


def provide(
    home: Path, target: Interpreter, requirements: Sequence[str], pins: Sequence[str] = ()
) -> None:
    if target.is_managed:
        package_manager.sync(target.python, target.checkout, home, slot.shim_dir(home))
        remove(home)
        return
    # Where Hermes has a library, its copy is the one imported, so the rest must fit that.
    installed = [f"{name}=={version}" for name, version in target.installed.items()]
    with tempfile.TemporaryDirectory(prefix=".memhub-", dir=home) as scratch:
        staged = _folder(Path(scratch))
        # Hermes's backups leave out a folder called site-packages.
        site = staged / target.cache_tag / "site-packages"
        installer.into_folder(target, site, requirements, [*installed, *pins])
        remove(home)
        staged.rename(_folder(home))


def remove(home: Path) -> None:
    if _folder(home).exists():
        shutil.rmtree(_folder(home))
