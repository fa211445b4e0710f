"""What a plugin that injects skills needs to know from the agent. Other plugins can ignore it."""

from collections.abc import Sequence
from pathlib import Path


class SkillSupport:
    """What `Session.agent` knows about skills. By default, every answer is empty."""

    def loaded_skills(self) -> frozenset[str]:
        """Return the names of the skills that the model has loaded and still sees."""
        return frozenset()

    def project_skills(self) -> Sequence[Path]:
        """Return the SKILL.md files of the trusted project that the agent is working in.

        They override other skills of the same name, and an earlier one overrides a later one.
        """
        return ()

    def meets(self, key: str, values: Sequence[str]) -> bool | None:
        """Return whether a skill's `platforms`, `environments` or `requires_apps` is satisfied.

        None means that the agent cannot tell.
        """
        return None

    def count_skill_use(self, name: str) -> None:
        """Record that the model was given this skill, so that Hermes does not archive it."""

    def terminal_path(self, path: Path) -> str | None:
        """Return the path at which the agent's terminal sees a skill's file, or None if nowhere."""
        return str(path)
