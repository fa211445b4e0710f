"""The `skills` section of Hermes's config.yaml."""

import os
from pathlib import Path
from typing import Any

import memhub
from memhub_skillsearch.skill import names_in


def skill_roots(skills_dir: str, host: memhub.Host) -> list[Path]:
    """Return the folders to search. If two have a skill of one name, the earlier wins."""
    section = _section(host)
    external = section.get("external_dirs")
    entries = [skills_dir, section.get("create_dir")]
    entries += external if isinstance(external, list) else [external]
    named = filter(None, (str(entry or "").strip() for entry in entries))
    return list(dict.fromkeys(Path(os.path.abspath(host.path(entry))) for entry in named))


def disabled_names(host: memhub.Host, platform: str) -> set[str]:
    """Return the case-folded names of the skills that config.yaml disables here."""
    section = _section(host)
    by_platform = section.get("platform_disabled")
    here = by_platform.get(platform) if isinstance(by_platform, dict) else None
    return {name.casefold() for name in names_in(section.get("disabled")) + names_in(here)}


def fills_placeholders(host: memhub.Host) -> bool:
    """Return True if placeholders such as `${HERMES_SKILL_DIR}` should be filled in."""
    return bool(_section(host).get("template_vars", True))


def _section(host: memhub.Host) -> dict[str, Any]:
    section = host.hermes_config().get("skills")
    return section if isinstance(section, dict) else {}
