"""Hermes's rules for which skills an agent is offered."""

from functools import cache

import memhub
from memhub_skillsearch import machine
from memhub_skillsearch.config import disabled_names
from memhub_skillsearch.skill import Skill

_REFUSALS = {"platforms": "it is for", "environments": "it is for", "requires_apps": "it requires"}


class Visibility:
    """Decides which skills are offered in one turn, asking the agent only when necessary."""

    def __init__(self, host: memhub.Host, session: memhub.Session) -> None:
        self._host = host
        self._session = session
        self._meets = cache(self._ask)
        self._disabled = disabled_names(host, session.platform)
        self._available = {
            "tools": cache(session.agent.tool_names),
            "toolsets": cache(session.agent.toolsets),
        }

    def objection(self, skill: Skill) -> str | None:
        """Return why the agent is not offered this skill, or None if it is."""
        if skill.spellings & self._disabled:
            return "it is disabled in config.yaml"
        conditions = skill.conditions
        if conditions.get("invoked_by"):
            return "only the user may invoke it"
        for key, refusal in _REFUSALS.items():
            if (values := conditions.get(key)) and not self._meets(key, tuple(values)):
                return f"{refusal} {', '.join(values)}"
        chats = conditions.get("session_platforms")
        if chats and self._session.platform not in map(str.lower, chats):
            return f"it is for {', '.join(chats)}"
        for kind, ask_agent in self._available.items():
            required = conditions.get(f"requires_{kind}", ())
            replaced = conditions.get(f"fallback_for_{kind}", ())
            if not (required or replaced) or (present := ask_agent()) is None:
                continue
            if missing := sorted(set(required) - present):
                return f"it requires {', '.join(missing)}"
            if there := sorted(set(replaced) & present):
                return f"it stands in for {', '.join(there)}, which the agent has"
        return None

    def _ask(self, key: str, values: tuple[str, ...]) -> bool:
        verdict = self._session.agent.meets(key, values)
        return machine.meets(key, values, self._host) if verdict is None else verdict
