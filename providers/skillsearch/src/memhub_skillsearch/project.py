"""The skills of the project that the agent is working in.

They are read on each turn and never indexed, because every conversation of a home shares the index,
and each may be in another project.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress

import memhub
from memhub import MemhubError, search
from memhub_skillsearch.folders import read_skill
from memhub_skillsearch.library import Match, entry_of
from memhub_skillsearch.skill import Skill


class ProjectSkills:
    def __init__(
        self, agent: memhub.SkillSupport, objection: Callable[[Skill], str | None]
    ) -> None:
        """`objection` returns why the agent is not offered a skill, or None if it is."""
        self._objection = objection
        self._by_name: dict[str, Skill] = {}
        for path in agent.project_skills():
            with suppress(OSError, MemhubError):
                skill, _ = read_skill(path)
                self._by_name.setdefault(skill.name.casefold(), skill)

    def objection(self, skill: Skill) -> str | None:
        """Return why one of the home's skills is not offered, or None if it is.

        Besides the usual reasons, a skill of the project may override it.
        """
        if override := self._by_name.get(skill.name.casefold()):
            return f"{override.folder} has the same name"
        return self._objection(skill)

    def matches(self, text: str, earlier: Sequence[memhub.Turn], model: str) -> list[Match]:
        """Return the project's skills that are offered, each with its score for the text."""
        if not (skills := [each for each in self._by_name.values() if not self._objection(each)]):
            return []
        scored = search.judge(list(map(entry_of, skills)), text, earlier, model=model)
        pairs = zip(skills, scored, strict=True)
        return [Match(skill, each.score, each.basis) for skill, each in pairs if each.score]
