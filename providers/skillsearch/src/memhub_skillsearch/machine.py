"""Checking a skill's `platforms`, `environments` and `requires_apps` without Hermes."""

import os
import sys
from collections.abc import Sequence

import memhub
from memhub_skillsearch.skill import names_in

_PLATFORMS = {"macos": "darwin", "windows": "win32"}


def meets(key: str, values: Sequence[str], host: memhub.Host) -> bool:
    if key == "platforms":
        return any(map(_is_platform, values))
    # Only Hermes knows which apps there are.
    return key == "environments" and any(_is_environment(each, host) for each in values)


def _is_platform(platform: str) -> bool:
    platform = platform.lower()
    termux = os.getenv("TERMUX_VERSION") or "com.termux/files/usr" in os.getenv("PREFIX", "")
    if termux and platform in ("linux", "termux", "android"):
        return True
    return sys.platform.startswith(_PLATFORMS.get(platform, platform))


def _is_environment(environment: str, host: memhub.Host) -> bool:
    match environment.lower():
        case "kanban":
            worker = os.getenv("HERMES_KANBAN_TASK") or os.getenv("HERMES_KANBAN_BOARD")
            return bool(worker) or "kanban" in names_in(host.hermes_config().get("toolsets"))
        case "docker":
            markers = map(os.path.exists, ("/.dockerenv", "/run/.containerenv"))
            return "KUBERNETES_SERVICE_HOST" in os.environ or any(markers)
        case "s6":
            return os.path.isdir("/run/s6") or os.path.isdir("/package/admin/s6-overlay")
    return True  # Hermes hides nothing over a tag that it does not know.
