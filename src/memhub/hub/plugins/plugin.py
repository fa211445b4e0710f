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
"""The limit on a whole prefetch in Hermes, which drops the block after 8 seconds."""


@dataclass(eq=False)
class Plugin:
    """One plugin of one hub: its settings, its instance and its current state."""

    name: str
    entry: PluginEntry
    deadline_s: float
    state: State = "broken"
    origin: str = ""
    """The distribution, or the plugin, that supplied it."""
    kind: type | None = None
    instance: object | None = None
    hooks: frozenset[str] | None = None
    """The hooks that it implements, wrappers aside. None if it failed to load that far."""
    problems: list[Problem] = field(default_factory=list)
    breakers: Breakers = field(default_factory=Breakers)

    verdict: Verdict = field(default=Verdict("off", "the hub has not started"))
    active: bool = False
    """True if it takes part in this conversation."""
    postponed: bool = False
    """True if its `memhub_start` keeps hanging. It then joins later, and no turn waits for it."""
    start: Call | None = None
    overdue: dict[str, Call] = field(default_factory=dict)
    """The last call of each hook or tool that missed its deadline."""

    @property
    def private(self) -> bool:
        """True if only owners may use it by default. One that failed to load counts as private."""
        if self.entry.private is not None:
            return self.entry.private
        return self.kind is None or bool(getattr(self.instance or self.kind, "private", False))

    @property
    def audience(self) -> Audience | None:
        """The audience of everything that it holds, if its class declares one."""
        declared = getattr(self.instance or self.kind, "audience", None)
        return declared if isinstance(declared, Audience) else None

    @property
    def learns_from_chats(self) -> bool:
        """True if the person has agreed that it learns from chats in the background."""
        return getattr(self.instance, "learns_from_chats", None) is True

    @property
    def budget_chars(self) -> int | None:
        """The most characters that it wants in a block, if its class declares a limit."""
        chars = getattr(self.instance, "budget_chars", None)
        return chars if isinstance(chars, int) else None

    @property
    def slow_deadline_s(self) -> float:
        """The longer deadline for tools and for a session's end, which may call a model."""
        return self.entry.tool_deadline_s or 3 * self.deadline_s

    def implements(self, *hooks: str) -> bool:
        """Return True if it implements any of these hooks."""
        return self.hooks is not None and not self.hooks.isdisjoint(hooks)

    @property
    def fix_hint(self) -> str:
        return f"Update or reinstall it, or run `memhub disable {self.name}`."

    def paused_problem(self, what: str) -> Problem:
        """Return the problem to report while the circuit breaker pauses this hook or tool."""
        fault = "hangs" if self.breakers[what].stuck else "keeps answering late"
        message = f"It is paused, because {what} {fault}. memhub will try it again later."
        return Problem(message, self.timeout_hint(what))

    def timeout_hint(self, what: str) -> str:
        """Return the advice to give when this hook or tool is late."""
        if what == "memhub_prefetch" and self.deadline_s > LONGEST_PREFETCH_S - 1:
            return f"Hermes cannot wait longer. Speed it up, or run `memhub disable {self.name}`."
        return (
            f"Raise `plugins.{self.name}.deadline_s` in memhub.json, "
            f"or run `memhub disable {self.name}`."
        )
