"""Switching a home's Hermes over to memhub, and back."""

from dataclasses import replace
from pathlib import Path

import memhub
from memhub.api.hub_settings import load_hub_settings
from memhub.hermes import slot
from memhub.hermes.install import bundle, clones, launch
from memhub.hermes.install.packages import reinstall_command
from memhub.hermes.install.record import InstallRecord
from memhub.hub.plugins import discovery


def switch_to_memhub(home: Path, record: InstallRecord) -> None:
    """Save the record, write the shim, and make the running memhub Hermes's provider."""
    is_unset = record.reinstall == InstallRecord.reinstall
    reinstall = reinstall_command(home, ()) if is_unset else record.reinstall_in(home)
    package = str(Path(memhub.__file__).parent)
    replace(record, package=package, home=str(home), reinstall=reinstall).save(home)
    slot.write_shim(home)
    keep_mounted_packages(home)
    slot.enable_plugins(home, [slot.NAME])
    if launch.is_bundled(home):
        slot.unlist_plugins(home, "enabled", [clones.ENTRY_POINT])
    else:
        slot.enable_plugins(home, [clones.ENTRY_POINT])
    slot.unlist_plugins(home, "disabled", [slot.NAME])
    slot.set_provider(home, slot.NAME)


def switch_back(home: Path, record: InstallRecord) -> str:
    """Undo `switch_to_memhub`, and return the provider that Hermes now uses, if any."""
    slot.check_config(home)
    if slot.current_provider(home) == slot.NAME:
        slot.set_provider(home, record.previous_provider)
    slot.unlist_plugins(home, "enabled", [slot.NAME, clones.ENTRY_POINT, *record.enabled_plugins])
    provider = slot.current_provider(home)
    bundle.uninstall(home)
    InstallRecord.path(home).unlink(missing_ok=True)
    return provider


def keep_mounted_packages(home: Path) -> list[str]:
    """List the mounted providers in `plugins.enabled`, or `hermes pm` drops their packages.

    Return those that were not listed before.
    """
    mounted = [
        name
        for name, entry in load_hub_settings(home)[0].plugins.items()
        if entry.enabled
        and name not in discovery.installed()
        and (home / "plugins" / name).is_dir()
    ]
    if added := slot.enable_plugins(home, mounted):
        record = InstallRecord.load(home)
        replace(record, enabled_plugins=sorted({*record.enabled_plugins, *added})).save(home)
    return added
