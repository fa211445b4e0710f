"""What Hermes offers to plugins when it is installed but no conversation is running."""

from collections.abc import Sequence
from pathlib import Path

from memhub.api.errors import MemhubError
from memhub.api.session import Agent, Model
from memhub.compat import memory, skills
from memhub.compat.config import effective_config, section
from memhub.compat.features import has_hermes
from memhub.compat.models import call_auxiliary


class InstalledHermes(Agent):
    """The `Agent` for the terminal and MCP, where Hermes may be installed but is not running."""

    def __init__(self, home: Path) -> None:
        self._home = home

    def auxiliary_model(self) -> Model | None:
        if not has_hermes():
            return None
        try:
            config = effective_config(self._home)
        except MemhubError:
            return None
        main, side = config.get("model"), section(config, "auxiliary", "memhub")
        named = (main.get("default") or main.get("model")) if isinstance(main, dict) else main
        return call_auxiliary if named or side.get("model") else None

    def objection(self, entry: str) -> str | None:
        return memory.objection(entry)

    def meets(self, key: str, values: Sequence[str]) -> bool | None:
        # The other rules are about the running agent, and slow to import.
        return skills.meets(key, values) if key == "requires_apps" else None
