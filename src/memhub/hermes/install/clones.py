"""Setting up a profile made by `hermes profile create --clone`, which already names memhub.

Newer versions of Hermes copy the plugin folder and the install record, but no plugin's settings.
Older ones copy config.yaml alone, so only an entry point that is enabled there can notice.
"""

import logging
import runpy
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from memhub.api.commands import qualify_commands
from memhub.api.errors import MemhubError
from memhub.compat.features import active_home, is_setting_up_memory
from memhub.hermes import slot
from memhub.hermes.install.record import InstallRecord

ENTRY_POINT = "memhub-profiles"
log = logging.getLogger("memhub")


def register(context: Any) -> None:
    """Write the shim into a clone that lacks it. Hermes calls this before it loads providers."""
    home = active_home()
    if home and _lacks_shim(home):
        _adopt(home, InstallRecord.load(home))
        slot.write_shim(home)
        # Hermes has already looked for the provider's command, so `hermes memhub` would fail once.
        cli = runpy.run_path(str(slot.shim_dir(home) / "cli.py"))
        context.register_cli_command(slot.NAME, "Manage memhub", cli["register_cli"])


def left_without_memhub(home: Path) -> list[Path]:
    """Return this home's profiles that name memhub as provider but cannot load it."""
    found = []
    for profile in sorted(home.glob("profiles/*/")):
        with suppress(MemhubError):
            has_entry_point = ENTRY_POINT in slot.listed_plugins(profile, "enabled")
            if slot.current_provider(profile) == slot.NAME and not (
                has_entry_point or slot.shim_dir(profile).exists()
            ):
                found.append(profile)
    return found


def adopt_if_copied(home: Path) -> None:
    """Set up a profile that is a clone, or in which Hermes installed memhub with no questions."""
    try:
        record = InstallRecord.load(home)
        if record.home:
            is_new = Path(record.home).resolve() != home.resolve()
        elif slot.is_cloned_by_hermes(home):
            # `hermes plugins install --enable` asks nothing. `hermes memory setup` is about to ask.
            is_new = slot.current_provider(home) == slot.NAME and not is_setting_up_memory()
        else:
            is_new = home.parent.name == "profiles" and _lacks_shim(home)
        if is_new:
            _adopt(home, record)
    except (MemhubError, OSError) as error:
        log.warning("memhub could not check whether %s is a new profile. %s", home, error)


def _lacks_shim(home: Path) -> bool:
    return not slot.shim_dir(home).exists() and slot.current_provider(home) == slot.NAME


def _adopt(home: Path, record: InstallRecord) -> None:
    """Save the default settings, as `memhub install --yes` does, so that nothing is sent out."""
    from memhub.hub import Hub
    from memhub.manage import maintenance

    hub = Hub(home)
    for plugin in hub.plugins.values():
        with suppress(MemhubError):  # It has been logged.
            maintenance.take_defaults(hub, plugin)
    replace(record, home=str(home), reinstall=record.reinstall_in(home)).save(home)
    hint = qualify_commands("`memhub setup` chooses what it recalls there.", home)
    log.warning("memhub is new in %s. %s", home, hint)
