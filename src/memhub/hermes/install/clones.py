"""Profiles made by `hermes profile create --clone`, which name memhub without being set up.

Newer versions of Hermes copy the plugin folder and the install record, but no plugin's settings.
Older ones copy config.yaml alone, so only an entry point that is enabled there can notice.
"""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from memhub.api.errors import MemhubError
from memhub.compat.features import active_home
from memhub.hermes import slot
from memhub.hermes.install.record import InstallRecord

ENTRY_POINT = "memhub-profiles"
log = logging.getLogger("memhub")


def register(context: object) -> None:
    """The entry point, which Hermes loads before it looks for the memory provider."""
    home = active_home()
    if home and not slot.shim_dir(home).exists() and slot.holder(home) == slot.NAME:
        _adopt(home, InstallRecord.load(home))
        slot.write_shim(home)


def left_without_memhub(home: Path) -> list[Path]:
    """This home's profiles that name memhub, but have no folder for Hermes to find it by."""
    found = []
    for profile in sorted(home.glob("profiles/*/")):
        with suppress(MemhubError):
            mends_itself = ENTRY_POINT in slot.listed_plugins(profile, "enabled")
            if slot.holder(profile) == slot.NAME and not (
                mends_itself or slot.shim_dir(profile).exists()
            ):
                found.append(profile)
    return found


def adopt_if_copied(home: Path) -> None:
    """Set up a profile whose install record was written for another."""
    try:
        record = InstallRecord.load(home)
        if record.home and Path(record.home).resolve() != home.resolve():
            _adopt(home, record)
    except (MemhubError, OSError) as error:
        log.warning("memhub could not check whether %s is a new profile. %s", home, error)


def _adopt(home: Path, record: InstallRecord) -> None:
    """Take the cautious answers, as `memhub install --yes` does, so that nothing is sent out."""
    from memhub.hub import Hub
    from memhub.manage import maintenance

    hub = Hub(home)
    for plugin in hub.plugins.values():
        with suppress(MemhubError):  # It has been logged.
            maintenance.take_defaults(hub, plugin)
    replace(record, home=str(home), reinstall=record.reinstall_in(home)).save(home)
    log.warning("memhub is new in %s. `hermes memhub setup` chooses what it recalls there.", home)
