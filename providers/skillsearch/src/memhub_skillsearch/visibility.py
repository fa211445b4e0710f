"""Hermes's rules for where skills are, and which of them an agent is offered."""

import contextlib
import os
import sys
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import memhub
from memhub_skillsearch.skill import Skill, names_in

_PLATFORMS = {"macos": "darwin", "windows": "win32"}
_CONTAINER_RUNTIMES = ("kubepods", "containerd", "crio")


def _skills_section(config: dict[str, Any]) -> dict[str, Any]:
    section = config.get("skills")
    return section if isinstance(section, dict) else {}


def skill_roots(skills_dir: str, host: memhub.Host) -> list[Path]:
    """The folders to search. An earlier one wins a clash of names."""
    external = _skills_section(host.hermes_config()).get("external_dirs")
    entries = [skills_dir, *(external if isinstance(external, list) else [external])]
    named = filter(None, (str(entry or "").strip() for entry in entries))
    return list(dict.fromkeys(Path(os.path.abspath(host.path(entry))) for entry in named))


def fills_placeholders(host: memhub.Host) -> bool:
    return bool(_skills_section(host.hermes_config()).get("template_vars", True))


class Visibility:
    """One turn's view. The agent is asked for its tools only if a skill depends on them."""

    def __init__(self, host: memhub.Host, session: memhub.Session) -> None:
        self._agent = session.agent
        self._config = host.hermes_config()
        section = _skills_section(self._config)
        by_platform = section.get("platform_disabled")
        here = by_platform.get(session.platform) if isinstance(by_platform, dict) else None
        disabled = names_in(section.get("disabled")) + names_in(here)
        self._disabled = {name.casefold() for name in disabled}

    def objection(self, skill: Skill) -> str | None:
        """Why the agent is not offered this skill."""
        spellings = {skill.name.casefold(), skill.folder.name.casefold() if skill.folder else ""}
        if spellings & self._disabled:
            return "it is disabled in config.yaml"
        conditions = skill.conditions
        if (platforms := conditions.get("platforms")) and not any(map(_runs_on, platforms)):
            return f"it is for {', '.join(platforms)}"
        if (places := conditions.get("environments")) and not any(map(self._runs_in, places)):
            return f"it is for {', '.join(places)}"
        for kind in ("tools", "toolsets"):
            required = conditions.get(f"requires_{kind}", ())
            replaced = conditions.get(f"fallback_for_{kind}", ())
            if not (required or replaced) or (present := getattr(self, f"_{kind}")) is None:
                continue
            if missing := sorted(set(required) - present):
                return f"it requires {', '.join(missing)}"
            if there := sorted(set(replaced) & present):
                return f"it stands in for {', '.join(there)}, which the agent has"
        return None

    @cached_property
    def _tools(self) -> frozenset[str] | None:
        return self._agent.tool_names()

    @cached_property
    def _toolsets(self) -> frozenset[str] | None:
        return self._agent.toolsets()

    def _runs_in(self, environment: str) -> bool:
        match environment.lower():
            case "kanban":
                worker = os.getenv("HERMES_KANBAN_TASK") or os.getenv("HERMES_KANBAN_BOARD")
                return bool(worker) or "kanban" in names_in(self._config.get("toolsets"))
            case "docker":
                return _in_container()
            case "s6":
                return os.path.isdir("/run/s6") or os.path.isdir("/package/admin/s6-overlay")
        return True  # Hermes hides nothing over a tag that it does not know.


def _runs_on(platform: str) -> bool:
    platform = platform.lower()
    termux = os.getenv("TERMUX_VERSION") or "com.termux/files/usr" in os.getenv("PREFIX", "")
    if termux and platform in ("linux", "termux", "android"):
        return True
    return sys.platform.startswith(_PLATFORMS.get(platform, platform))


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
