"""Hermes's configuration and time zone, as Hermes itself sees them."""

import os
from collections.abc import Mapping
from copy import deepcopy
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from memhub.compat.config_file import read_hermes_config
from memhub.compat.features import find, is_running


def effective_config(home: Path) -> dict[str, Any]:
    """Return config.yaml with its variables expanded and the administrator's settings applied.

    Hermes's own loader is not used, because it adds defaults, creates folders in the home and
    hides a broken file. Without Hermes, this is the file as written.
    """
    config = read_hermes_config(home)
    # Importing either module takes longer than a whole recall, so each waits until it is needed.
    if "${" in repr(config) and (expand := find("hermes_cli.config", "_expand_env_vars")):
        config = expand(config)
    may_be_managed = "HERMES_MANAGED_DIR" in os.environ or os.path.isdir("/etc/hermes")
    if may_be_managed and (overlay := find("hermes_cli.managed_scope", "apply_managed_overlay")):
        config = overlay(deepcopy(config))
    return config


def section(config: Mapping[str, Any], *keys: str) -> Mapping[str, Any]:
    """Return the settings under these nested keys, or {} if there is no mapping there."""
    for key in keys:
        config = value if isinstance(value := config.get(key), dict) else {}
    return config


def now(home: Path) -> datetime:
    """Return the current time in Hermes's time zone, or else in the machine's."""
    return datetime.now(UTC).astimezone(_timezone(home))


def _timezone(home: Path) -> ZoneInfo | None:
    """Return Hermes's time zone, or None if it is unset or invalid and the machine's applies."""
    if is_running(home) and (ask := find("hermes_time", "get_timezone")):
        zone: ZoneInfo | None = ask()
        return zone
    name = os.environ.get("HERMES_TIMEZONE", "").strip() or effective_config(home).get("timezone")
    try:
        return ZoneInfo(str(name).strip()) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None
