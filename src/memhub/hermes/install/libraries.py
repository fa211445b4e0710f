"""Installing a bundle's third-party libraries. This runs when they are missing, so it uses none."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from memhub.compat import package_manager
from memhub.hermes import slot
from memhub.hermes.install import installer
from memhub.hermes.install.interpreter import Interpreter


def _folder(home: Path) -> Path:
    return home / "memhub-libraries"


def stage(
    scratch: Path, target: Interpreter, requirements: Sequence[str], pins: Sequence[str]
) -> None:
    """Download the libraries into a scratch folder, unless `hermes pm` will install them."""
    if not target.is_managed:
        # Hermes's copy of a library is imported first, so pin the versions that it has.
        installed = [f"{name}=={version}" for name, version in target.installed.items()]
        # Hermes's backups leave out a folder called site-packages.
        site = _folder(scratch) / target.cache_tag / "site-packages"
        installer.into_folder(target, site, requirements, [*installed, *pins])


def commit(home: Path, scratch: Path, target: Interpreter) -> None:
    """Start using the staged libraries, or have `hermes pm` install what the bundle declares."""
    if target.is_managed:
        package_manager.sync(target.python, target.checkout, home, slot.shim_dir(home))
    if _folder(home).exists():
        _folder(home).rename(scratch / "previous-libraries")
    if not target.is_managed:
        _folder(scratch).rename(_folder(home))


def remove(home: Path) -> None:
    if _folder(home).exists():
        shutil.rmtree(_folder(home))
