"""The index of the user's own skills, and searching it."""

import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import memhub
from memhub import MemhubError, search
from memhub_skillsearch.config import disabled_names, skill_roots
from memhub_skillsearch.cues import shipped_cues
from memhub_skillsearch.folders import find_skill_files, read_skill
from memhub_skillsearch.skill import Skill

BODY_CHARS = 40_000
_LISTING_WAIT_S = 3.0


@dataclass(frozen=True)
class Match:
    skill: Skill
    score: float
    basis: str


class Library:
    def __init__(self, skills_dir: str, host: memhub.Host) -> None:
        self._skills_dir = skills_dir
        self._host = host
        # Listing a few thousand skills is quick, and their folders can change with config.yaml.
        self.collection = search.Collection(
            host, self._files, _document, version="4", rescan_s=0, cues=search.LearnedCues(host)
        )

    @property
    def roots(self) -> list[Path]:
        return skill_roots(self._skills_dir, self._host)

    def _files(self) -> search.Scan:
        return find_skill_files(self.roots, self._host.state_dir)

    def best(
        self,
        text: str,
        earlier: Sequence[memhub.Turn],
        objection: Callable[[Skill], str | None],
        explain: memhub.Explain,
        limit: int,
    ) -> list[Match]:
        """Return the best matches, however weak, among the skills that `objection` allows."""
        with self.collection.index.open() as reader:
            left_out: dict[str, tuple[str, str]] = {}

            def allowed(paths: Collection[str]) -> list[str]:
                for path, data in reader.data(paths).items():
                    skill = _outline(path, data)
                    if reason := objection(skill) or self._shadow(reader, skill, objection):
                        left_out[path] = f"{skill.id} is left out: {reason}.", skill.name
                return [path for path in paths if path not in left_out]

            found = search.score(reader, text, earlier, limit=limit)
            if len(allowed([each.row.path for each in found])) < len(found):
                for each in found:
                    if each.row.path in left_out and is_likely(each.score):
                        explain(*left_out[each.row.path])
                # Score again without the skills that were left out, which would lower the others'
                # scores.
                found = search.score(reader, text, earlier, keep=allowed, limit=limit)
        skills = ((_read_again(each.row.path), each) for each in found)
        return [Match(skill, each.score, each.basis) for skill, each in skills if skill]

    def listing(self) -> Iterator[memhub.Source]:
        """Yield every skill, including those that are disabled or could not be read."""
        disabled = disabled_names(self._host, "")
        self.collection.refresh(_LISTING_WAIT_S)
        with self.collection.index.open() as reader:
            indexed, problems = reader.data(reader.stamps()), reader.problems()
        for file, data in indexed.items():
            path = Path(file)
            source = memhub.Source(data.get("name", path.parent.name), path=path)
            if not data:
                yield replace(source, state="not indexed", detail=problems.get(file, ""))
            elif _outline(file, data).spellings & disabled:
                yield replace(source, state="hidden", detail="It is disabled in config.yaml.")
            else:
                yield source

    def cue_sources(self) -> Iterator[memhub.CueSource]:
        """Yield the skills that are enabled, and that come with no cues of skillsearch's own."""
        self.collection.update()
        for source in self.listing():
            skill = source.path and source.state == "indexed" and _read_again(str(source.path))
            if source.path and skill and not shipped_cues(skill.digest):
                text = f"Skill: {skill.name}\n{skill.description}\n\n{skill.body}"
                modified = source.path.stat().st_mtime
                yield memhub.CueSource(source.name, skill.digest, modified, partial(str, text))

    def _shadow(
        self, reader: search.Reader, skill: Skill, objection: Callable[[Skill], str | None]
    ) -> str | None:
        """Return the reason to leave this skill out, if another of the same name overrides it."""
        key = skill.name.casefold()
        if len(namesakes := reader.find([key]).get(key, ())) < 2:
            return None
        rivals = (_outline(path, data) for path, data in reader.data(namesakes).items())
        # A skill that only the user may invoke still hides its older copies.
        live = (each for each in rivals if each.conditions.get("invoked_by") or not objection(each))
        first = min([skill, *live], key=partial(_precedence, self.roots))
        return None if first.path == skill.path else f"{first.folder} has the same name"


def is_likely(score: float) -> bool:
    """Return True if this score is high enough for the hub to quote a skill or name it."""
    return memhub.Item("", "skill", hint="open it", score=score).decision != "drop"


def _precedence(roots: Sequence[Path], skill: Skill) -> tuple[int, bool, bool, int, str]:
    """Return a sort key that decides between skills of the same name.

    The one in the earliest folder wins, and then the one that looks least like a copy.
    """
    assert skill.path
    holding = (n for n, root in enumerate(roots) if skill.path.is_relative_to(root))
    number = next(holding, len(roots))
    parts = skill.path.parent.parts[len(roots[number].parts) if number < len(roots) else 0 :]
    is_hidden = any(part.startswith(".") for part in parts)
    return number, is_hidden, skill.path.parent.name != skill.name, len(parts), str(skill.path)


def _document(path: str) -> search.Document:
    skill, warning = read_skill(Path(path))
    if not (skill.body or skill.description):
        return search.Document(problem="It has no description and no text, so it is left out.")
    data = {"name": skill.name, "conditions": skill.conditions}
    return search.Document(
        [entry_of(skill)],
        data=data,
        keys=[skill.name.casefold()],
        problem=warning,
        cues=[*skill.cues, *shipped_cues(skill.digest)],
        digest=skill.digest,
    )


def _outline(path: str, data: dict[str, Any]) -> Skill:
    """Return a skill with only the fields that decide whether it is offered."""
    return Skill(data["name"], "", "", conditions=data["conditions"], path=Path(path))


def entry_of(skill: Skill) -> search.Entry:
    fields = {
        "title": skill.name,
        "context": " ".join(skill.tags),
        "text": skill.description,
        "body": skill.body[:BODY_CHARS],
    }
    meaning = f"{skill.name.replace('-', ' ')}: {skill.description} {', '.join(skill.tags)}"
    return search.Entry(fields, meaning=meaning)


def _read_again(path: str) -> Skill | None:
    """Return the skill as its file is now, since the index may be out of date."""
    with contextlib.suppress(OSError, MemhubError):
        return read_skill(Path(path))[0]
    return None
