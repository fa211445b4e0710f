"""What a conversation keeps from turn to turn: the local skills, the catalogs and the models."""

from functools import cached_property
from typing import TYPE_CHECKING

import memhub
from memhub_skillsearch.library import Library
from memhub_skillsearch.models import Role
from memhub_skillsearch.settings import SkillSearchSettings

if TYPE_CHECKING:
    from memhub_skillsearch.remote import Remote


class Sources:
    def __init__(self, settings: SkillSearchSettings, host: memhub.Host) -> None:
        self.settings = settings
        self.host = host
        self.library = Library(settings.skills_dir, host)
        self.rewriter = Role(settings.rewriter_model, settings, host)
        self.gate = Role(settings.gate_model, settings, host)

    @cached_property
    def remote(self) -> "Remote":
        from memhub_skillsearch.remote import Remote  # httpx is slow to import

        return Remote(self.settings, self.host)

    def lacks_gate(self, agent: memhub.Agent) -> bool:
        """Return True if the gate is on but has no model to call."""
        return self.settings.gate_is_on and not self.gate.client(agent)
