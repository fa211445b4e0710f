"""Hermes's rules for skills, its count of their use, and where its terminal finds them."""

import os
from collections.abc import Sequence
from pathlib import Path

from memhub.compat.config import effective_config, section
from memhub.compat.features import find, has_hermes

_RULES = {
    "platforms": "skill_matches_platform",
    "environments": "skill_matches_environment",
    "requires_apps": "skill_matches_apps",
}
# Where each terminal backend keeps its copy of the home. The others see this machine's files.
_REMOTE_HOMES = {
    **dict.fromkeys(("docker", "modal"), "/root/.hermes"),
    **dict.fromkeys(("ssh", "daytona", "vercel_sandbox"), "~/.hermes"),
}


def meets(key: str, values: Sequence[str]) -> bool | None:
    """Return whether a condition in a skill's frontmatter holds, or None if Hermes lacks it."""
    if key in _RULES and (rule := find("agent.skill_utils", _RULES[key])):
        return bool(rule({key: list(values)}))
    # A Hermes that knows no apps offers the skills that name some.
    return True if key == "requires_apps" and has_hermes() else None


def project_skills() -> list[Path]:
    """Return the current project's skill files if it is trusted, without quarantined ones."""
    list_files = find("agent.skill_utils", "iter_project_skill_files")
    return (
        [file for folder in _folders("project") for file in list_files(folder)]
        if list_files
        else []
    )


def _folders(kind: str) -> list[Path]:
    """Return Hermes's "project" or "external" skill folders. Older versions may have none."""
    list_folders = find("agent.skill_utils", f"get_{kind}_skills_dirs")
    return list(list_folders()) if list_folders else []


def count_use(name: str) -> None:
    if bump_use := find("tools.skill_usage", "bump_use"):
        bump_use(name)


def terminal_path(home: Path, path: Path) -> str | None:
    """Return the path at which the agent's terminal sees a skill's file, or None if nowhere."""
    read_setting = find("tools.terminal_scope", "terminal_env") or os.environ.get
    configured = section(effective_config(home), "terminal").get("backend")
    backend = read_setting("TERMINAL_ENV") or configured
    if not (remote_home := _REMOTE_HOMES.get(str(backend).strip().lower())):
        return str(path)
    # Hermes's own list of mounts cannot be asked: making it deletes a copy that may be in use.
    copies = {"skills": home / "skills"}
    for kind in ("external", "project"):
        copies |= {f"{kind}_skills/{number}": root for number, root in enumerate(_folders(kind))}
    # Links are not copied, so only a file that really lies under a root is there.
    real = path.resolve()
    for name, root in copies.items():
        if real.is_relative_to(root := root.resolve()):
            return Path(remote_home, name, real.relative_to(root)).as_posix()
    return None
