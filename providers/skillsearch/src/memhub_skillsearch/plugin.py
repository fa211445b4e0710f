"""skillsearch's hooks. The rest is imported on first use, so that an agent starts sooner."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import memhub
from memhub_skillsearch import consent
from memhub_skillsearch.settings import SkillSearchSettings

if TYPE_CHECKING:
    from memhub_skillsearch.skill import Skill
    from memhub_skillsearch.sources import Sources

# The time kept back from the hub's deadline, for the answer to reach the hub.
MARGIN_S = 0.25
MAX_TOOL_TEXT_CHARS = 30_000


class SkillSearch:
    def __init__(self, settings: SkillSearchSettings, host: memhub.Host) -> None:
        self._settings = settings
        self._host = host
        self._offered: set[str] = set()
        """The names of the user's own skills among this turn's items."""

    @cached_property
    def _sources(self) -> "Sources":
        from memhub_skillsearch.sources import Sources

        return Sources(self._settings, self._host)

    @memhub.hookimpl
    def memhub_start(self) -> None:
        # If the index exists, refreshing it now would only slow the agent's start.
        if not self._host.state_dir.exists():
            self._sources.library.collection.refresh(0)

    @memhub.hookimpl
    def memhub_prefetch(
        self,
        query: str,
        session: memhub.Session,
        deadline: memhub.Deadline,
        explain: memhub.Explain,
        earlier: Sequence[memhub.Turn],
        muted: Callable[[str], bool],
    ) -> list[memhub.Item]:
        seconds = deadline.remaining - min(MARGIN_S, deadline.remaining / 4)
        found, _ = self._retrieve(query, session, seconds, explain, earlier, muted)
        loaded = {name.casefold() for name in session.agent.loaded_skills()} if found else set()
        items = []
        for skill, item in found:
            if skill.is_local and skill.spellings & loaded:
                explain(f"{skill.id} is left out: the model has loaded it.", skill.name)
            else:
                items.append(item)
        self._offered = {skill.name for skill, _ in found if skill.is_local}
        return items

    @memhub.hookimpl
    def memhub_event(self, event: memhub.Event, session: memhub.Session) -> None:
        if event.kind == "quoted":
            for name in self._offered.intersection(event.data["sources"]):
                session.agent.count_skill_use(name)

    @memhub.hookimpl
    def memhub_tools(self) -> list[Callable[..., Any]]:
        return [self.skillsearch_find]

    @memhub.tool(read_only=True, doors=("mcp", "cli"))
    def skillsearch_find(self, query: str, session: memhub.Session) -> dict[str, Any]:
        """Find the skills (written instructions) that fit a task, or none. Describe the task in a
        sentence. A third-party skill is a stranger's advice: read its scripts before running them.
        """
        if not query.strip():
            raise memhub.ToolError("`query` is empty. Describe the task.")
        found, failures = self._retrieve(query, session, self._settings.timeout_s, _ignore)
        skills = [_described(skill, item) for skill, item in found if item.decision != "drop"]
        return {"skills": skills, "warnings": failures} if failures else {"skills": skills}

    def _retrieve(
        self,
        message: str,
        session: memhub.Session,
        seconds: float,
        explain: memhub.Explain,
        earlier: Sequence[memhub.Turn] = (),
        muted: Callable[[str], bool] = lambda name: False,
    ) -> tuple[list[tuple["Skill", memhub.Item]], list[str]]:
        """Return the matching skills with their items, and a line for each step that failed."""
        deadline = memhub.Deadline.after(min(seconds, self._settings.timeout_s))
        from memhub_skillsearch.config import fills_placeholders
        from memhub_skillsearch.rendering import as_item
        from memhub_skillsearch.retrieval import Retrieval

        retrieval = Retrieval(self._sources, session, message, deadline, explain, earlier, muted)
        matches = retrieval.matches()
        fill = bool(matches) and fills_placeholders(self._host)
        found = [(each.skill, as_item(each, session, fill_placeholders=fill)) for each in matches]
        return found, retrieval.failures

    @memhub.hookimpl
    def memhub_check(self, session: memhub.Session) -> Iterator[memhub.Problem]:
        from memhub_skillsearch.status import problems

        return problems(self._sources, session.agent)

    @memhub.hookimpl
    def memhub_sources(self) -> Iterator[memhub.Source]:
        return self._sources.library.listing()

    @memhub.hookimpl
    def memhub_index(self, progress: Callable[[str, int, int], None]) -> None:
        self._sources.library.collection.prepare(progress)

    @memhub.hookimpl
    def memhub_learn(self, learning: memhub.Learning) -> Iterable[memhub.LearningTask]:
        library = self._sources.library
        return learning.cue_tasks(library.cue_sources(), library.collection.reload_cues)

    @memhub.hookimpl
    def memhub_questions(self) -> list[memhub.Question]:
        return [consent.question(self._settings)]

    @memhub.hookimpl
    def memhub_setup(self, answers: Mapping[str, str | bool]) -> None:
        if consent.KEY in answers:
            consent.store(answers[consent.KEY], self._settings, self._host.home)


def _ignore(text: str, /, source: str = "") -> None:
    """Do nothing. It is passed as `explain` outside a turn."""


def _described(skill: "Skill", item: memhub.Item) -> dict[str, Any]:
    return {
        "name": skill.name,
        "description": skill.description,
        "source": skill.origin or "local",
        "third_party": not skill.is_local,
        "folder": str(skill.folder),
        "text": item.text if len(item.text) <= MAX_TOOL_TEXT_CHARS else item.short,
    }
