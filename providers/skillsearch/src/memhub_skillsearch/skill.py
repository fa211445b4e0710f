"""A skill, and reading one from the text of a SKILL.md."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from memhub import search

MAX_NAME_CHARS = 64
MAX_DESCRIPTION_CHARS = 1_024

_MACHINE_CONDITIONS = ("platforms", "environments", "requires_apps")
_AGENT_CONDITIONS = (
    "requires_tools",
    "requires_toolsets",
    "fallback_for_tools",
    "fallback_for_toolsets",
    "session_platforms",
)
_YAML_NULL = ("~", "null", "Null", "NULL")


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    tags: tuple[str, ...] = ()
    conditions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The conditions under which Hermes offers it, by their key in the frontmatter."""
    path: Path | None = None
    """Its SKILL.md. A catalog skill has none until it is chosen."""
    origin: str = ""
    """The catalog, and the skill's address there. Empty for a local skill."""
    caveat: str = ""
    """What the model should know before it reads the body."""
    cues: tuple[str, ...] = ()
    """The messages at which it matters, from its frontmatter."""
    digest: str = ""
    """The `search.text_digest` of a local skill's file."""

    @property
    def is_local(self) -> bool:
        return not self.origin

    @property
    def id(self) -> str:
        return self.origin or f"local/{self.name}"

    @property
    def spellings(self) -> set[str]:
        """Its name and its folder's name, case-folded. Hermes accepts either."""
        return {self.name.casefold(), self.folder.name.casefold() if self.folder else ""} - {""}

    @property
    def folder(self) -> Path | None:
        return self.path.parent if self.path else None


def skill_from(page: search.Page, default_name: str, default_description: str = "") -> Skill:
    def text(key: str) -> str:
        return "" if page.text(key) in _YAML_NULL else " ".join(page.text(key).split())

    conditions = {key: page.values(key) for key in _MACHINE_CONDITIONS}
    conditions |= {key: page.values("metadata", "hermes", key) for key in _AGENT_CONDITIONS}
    if page.text("disable-model-invocation").lower() in ("true", "yes", "on", "1"):
        conditions["invoked_by"] = ["user"]
    body = page.body.strip()
    return Skill(
        (text("name") or default_name)[:MAX_NAME_CHARS],
        (text("description") or default_description or _first_prose(body))[:MAX_DESCRIPTION_CHARS],
        body,
        names_in(page.values("tags") + page.values("metadata", "hermes", "tags"))[:20],
        {key: names_in(values) for key, values in conditions.items()},
        cues=tuple(page.values("cues")),
    )


def names_in(value: object) -> tuple[str, ...]:
    """Return the names in a YAML list, or in text that stands for one, such as `a, b`."""
    entries = value if isinstance(value, list) else [value]
    parts = (part for entry in entries if entry is not None for part in str(entry).split(","))
    names = (part.strip(" \t[]'\"") for part in parts)
    return tuple(name for name in names if name and name not in _YAML_NULL)


def _first_prose(body: str) -> str:
    lines = (line.strip() for line in body[:4_000].split("\n"))
    return next((line for line in lines if line and not line.startswith("#")), "")
