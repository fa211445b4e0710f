"""Hermes's rules for which skills an agent is offered."""

from functools import cache

import memhub
from memhub_skillsearch.config import disabled_names
from memhub_skillsearch.machine import is_environment, is_platform
from memhub_skillsearch.skill import Skill


class Visibility:
    """One turn's view. The agent is asked for its tools only if a skill depends on them."""

    def __init__(self, host: memhub.Host, session: memhub.Session) -> None:
        self._host = host
        self._disabled = disabled_names(host, session.platform)
        self._equipment = {
            "tools": cache(session.agent.tool_names),
            "toolsets": cache(session.agent.toolsets),
        }

    def objection(self, skill: Skill) -> str | None:
        """Why the agent is not offered this skill."""
        spellings = {skill.name.casefold(), skill.folder.name.casefold() if skill.folder else ""}
        if spellings & self._disabled:
            return "it is disabled in config.yaml"
        conditions = skill.conditions
        if (platforms := conditions.get("platforms")) and not any(map(is_platform, platforms)):
            return f"it is for {', '.join(platforms)}"
        places = conditions.get("environments")
        if places and not any(is_environment(place, self._host) for place in places):
            return f"it is for {', '.join(places)}"
        for kind, ask_agent in self._equipment.items():
            required = conditions.get(f"requires_{kind}", ())
            replaced = conditions.get(f"fallback_for_{kind}", ())
            if not (required or replaced) or (present := ask_agent()) is None:
                continue
            if missing := sorted(set(required) - present):
                return f"it requires {', '.join(missing)}"
            if there := sorted(set(replaced) & present):
                return f"it stands in for {', '.join(there)}, which the agent has"
        return None
