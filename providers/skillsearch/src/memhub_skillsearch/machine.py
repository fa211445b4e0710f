"""Whether this machine is one of a skill's `platforms` and `environments`, as Hermes judges it."""

import contextlib
import os
import sys
from functools import cache
from pathlib import Path

import memhub
from memhub_skillsearch.skill import names_in

_PLATFORMS = {"macos": "darwin", "windows": "win32"}
_CONTAINER_RUNTIMES = ("kubepods", "containerd", "crio")


def is_platform(platform: str) -> bool:
    platform = platform.lower()
    termux = os.getenv("TERMUX_VERSION") or "com.termux/files/usr" in os.getenv("PREFIX", "")
    if termux and platform in ("linux", "termux", "android"):
        return True
    return sys.platform.startswith(_PLATFORMS.get(platform, platform))


def is_environment(environment: str, host: memhub.Host) -> bool:
    match environment.lower():
        case "kanban":
            worker = os.getenv("HERMES_KANBAN_TASK") or os.getenv("HERMES_KANBAN_BOARD")
            return bool(worker) or "kanban" in names_in(host.hermes_config().get("toolsets"))
        case "docker":
            return _in_container()
        case "s6":
            return os.path.isdir("/run/s6") or os.path.isdir("/package/admin/s6-overlay")
    return True  # Hermes hides nothing over a tag that it does not know.


@cache
def _in_container() -> bool:
    markers = ("/.dockerenv", "/run/.containerenv")
    if os.getenv("KUBERNETES_SERVICE_HOST") or any(map(os.path.exists, markers)):
        return True
    for table, signs in (
        ("/proc/1/cgroup", ("docker", "podman", "/lxc/", *_CONTAINER_RUNTIMES)),
        ("/proc/self/mountinfo", _CONTAINER_RUNTIMES),
    ):
        with contextlib.suppress(OSError):
            text = memhub.read_text(Path(table))
            if any(sign in text for sign in signs):
                return True
    return False
