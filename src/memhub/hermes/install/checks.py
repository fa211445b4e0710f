"""Checking that Hermes will really load memhub."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from memhub.api.commands import memhub_command
from memhub.api.errors import SettingsError
from memhub.api.values import Problem
from memhub.hermes import slot
from memhub.hermes.install import clones
from memhub.hermes.install.record import InstallRecord


def install_problems(home: Path) -> Iterator[Problem]:
    """Yield whatever keeps Hermes from using memhub in this home or in its clones."""
    fix = "Run `memhub install`."
    try:
        provider, disabled = slot.current_provider(home), slot.listed_plugins(home, "disabled")
    except SettingsError as error:
        yield Problem(str(error))
        return
    if InstallRecord.is_damaged(home):
        yield Problem(f"{InstallRecord.path(home)} is damaged.", fix, "warning")
    if provider != slot.NAME:
        uses = f"uses {provider}" if provider else "has no memory provider"
        yield Problem(f"In this home, Hermes {uses}.", fix, "warning")
    elif not (slot.shim_dir(home) / "__init__.py").exists():
        yield Problem(f"{slot.shim_dir(home)} is missing, so Hermes may not find memhub.", fix)
    elif slot.NAME in disabled:
        yield Problem("config.yaml lists memhub under `plugins.disabled`.", fix)
    for profile in clones.left_without_memhub(home):
        command = f"{memhub_command(home)} --home {shlex.quote(str(profile))} install"
        yield Problem(f"The profile {profile.name} has no memory.", f"Run `{command}`.", "warning")
