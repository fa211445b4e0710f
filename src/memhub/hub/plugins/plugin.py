"""What a hub knows about one of its plugins."""

from dataclasses import dataclass, field
from typing import Literal

from memhub.api.audience import Audience
from memhub.api.hub_settings import PluginEntry
from memhub.api.values import Problem
from memhub.hub.access import Verdict
from memhub.hub.plugins.breaker import Breakers
from memhub.hub.plugins.calls import Call

State = Literal["on", "disabled", "unavailable", "broken"]

LONGEST_PREFETCH_S = 7.5
"""In Hermes, which drops every plugin's part after 8 s."""


@dataclass(eq=False)
class Plugin:
    name: str
    entry: PluginEntry
    deadline_s: float
    state: State = "broken"
    origin: str = ""
    """The distribution, or the plugin, that supplied it."""
    kind: type | None = None
    instance: object | None = None
    hooks: frozenset[str] | None = None
    """The hooks that it answers, wrappers aside. None if it never loaded far enough to tell."""
    problems: list[Problem] = field(default_factory=list)
    breakers: Breakers = field(default_factory=Breakers)

    verdict: Verdict = field(default=Verdict("off", "the hub has not started"))
    active: bool = False
    """It takes part in this conversation."""
    postponed: bool = False
    """It will take part once it has started, which nobody waits for: its starts keep hanging."""
    start: Call | None = None
    overdue: dict[str, Call] = field(default_factory=dict)

    @property
    def private(self) -> bool:
        if self.entry.private is not None:
            return self.entry.private
        return self.kind is None or bool(getattr(self.instance or self.kind, "private", False))

    @property
    def audience(self) -> Audience | None:
        """Whose everything in it is, if it says."""
        declared = getattr(self.instance or self.kind, "audience", None)
        return declared if isinstance(declared, Audience) else None

    @property
    def budget_chars(self) -> int | None:
        """The most that it wants of a block, if it says."""
        chars = getattr(self.instance, "budget_chars", None)
        return chars if isinstance(chars, int) else None

    @property
    def slow_deadline_s(self) -> float:
        """For tools and the end of a session, which hold up no message and may call a model."""
        return self.entry.tool_deadline_s or 3 * self.deadline_s

    def implements(self, hook: str) -> bool:
        return self.hooks is not None and hook in self.hooks

    @property
    def fix_hint(self) -> str:
        return f"Update or reinstall it, or run `memhub disable {self.name}`."

    def paused_problem(self, what: str) -> Problem:
        fault = "hangs" if self.breakers[what].stuck else "keeps answering late"
        message = f"It is rested, because {what} {fault}. It is tried again now and then."
        return Problem(message, self.timeout_hint(what))

    def timeout_hint(self, what: str) -> str:
        if what == "memhub_prefetch" and self.deadline_s > LONGEST_PREFETCH_S - 1:
            return f"Hermes cannot wait longer. Speed it up, or run `memhub disable {self.name}`."
        return (
            f"Raise `plugins.{self.name}.deadline_s` in memhub.json, "
            f"or run `memhub disable {self.name}`."
        )
