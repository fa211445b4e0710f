"""The user's own skills: an index that follows the folders, and the best matches in it."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import memhub
from memhub import Deadline, MemhubError, search
from memhub_skillsearch.config import skill_roots
from memhub_skillsearch.folders import find_skill_files, read_skill
from memhub_skillsearch.relevance import Fit, Match, Need, fields_of
from memhub_skillsearch.skill import Skill
from memhub_skillsearch.tasks import Task
from memhub_skillsearch.visibility import Visibility

FIELD_WEIGHTS = {"name": 8.0, "description": 4.0, "body": 0.3}
SEARCH_TERMS = 40
CANDIDATES = 30
# The wider search is for a folder in which all the nearest skills are hidden.
CANDIDATES_IF_HIDDEN = 600

# A gateway has many conversations on one index. One of them builds it, and the others wait.
_updating: dict[Path, threading.Lock] = {}
_updating_since: dict[Path, float] = {}


class Library:
    def __init__(self, skills_dir: str, host: memhub.Host) -> None:
        self._skills_dir = skills_dir
        self._host = host
        self.index = search.Index(
            host.state_dir / "index.db", FIELD_WEIGHTS, version="1", model=host.embedding_model
        )
        self._lock = _updating.setdefault(self.index.path, threading.Lock())
        self._refresh: Task[dict[str, str]] | None = None
        self._model_load: Task[None] | None = None

    @property
    def roots(self) -> list[Path]:
        return skill_roots(self._skills_dir, self._host)

    def update(self, progress: Callable[[int, int], None] | None = None) -> dict[str, str]:
        """Bring the keyword index up to date, and return what could not be listed."""
        with self._lock:
            _updating_since[self.index.path] = time.monotonic()
            try:
                found = find_skill_files(self.roots, self._host.state_dir)
                self.index.update(found.files, _document, progress)
            finally:
                del _updating_since[self.index.path]
        return found.problems

    def build_if_new(self) -> None:
        if not (self._lock.locked() or self.index.path.exists()):
            self._refresh = Task("index", self.update)

    def refresh(self, deadline: Deadline) -> dict[str, str]:
        """`update`, which goes on in the background if it is late. Raises `MemhubError`."""
        if since := _updating_since.get(self.index.path):
            # Counted from its start, or an update that takes a minute would delay every turn.
            deadline = Deadline(since + deadline.remaining)
        if self._refresh and not self._refresh.done:
            self._refresh.result(deadline)  # It may have listed the folder before the last edit.
        self._refresh = Task("index", self.update)
        return self._refresh.result(deadline)

    def can_search_by_meaning(self, deadline: Deadline) -> bool:
        """Whether searches can use the embeddings. A model that is late joins a later turn."""
        self.index.embed_in_background()
        with self.index.open() as reader:
            if not reader.has_vectors:
                return False
        self._model_load = self._model_load or Task("embeddings", self._compare_once)
        try:
            self._model_load.result(deadline)
        except MemhubError:
            return False
        return True

    def _compare_once(self) -> None:
        with self.index.open() as reader:
            reader.likeness("")

    def best(
        self,
        text: str,
        count: int,
        visibility: Visibility,
        explain: Callable[[str], None],
        *,
        by_meaning: bool,
    ) -> list[Match]:
        """The best skills that the agent may see, strongest first, however weak."""
        with self.index.open() as reader:
            need = Need(text, reader.size, reader.frequencies)
            if not need.weights:
                return []
            likeness = reader.likeness(text) if by_meaning else None
            for limit in (CANDIDATES, CANDIDATES_IF_HIDDEN):
                ranked = _ranked(reader, need, likeness, limit)
                visible = self._visible(reader, ranked, visibility, explain)
                matches = [match for _, match in zip(range(count), visible, strict=False)]
                if len(matches) == count or len(ranked) < limit:
                    break
            return matches

    def _visible(
        self,
        reader: search.Reader,
        ranked: Sequence[tuple[str, Fit]],
        visibility: Visibility,
        explain: Callable[[str], None],
    ) -> Iterator[Match]:
        seen = set()
        for path, fit in ranked:
            if not (skill := _read_again(path)) or skill.name.casefold() in seen:
                continue
            if reason := visibility.objection(skill) or self._shadow(reader, skill, visibility):
                if fit.confidence > 0:
                    explain(f"{skill.id} is left out: {reason}.")
                continue
            seen.add(skill.name.casefold())
            yield Match(skill, fit)

    def _shadow(self, reader: search.Reader, skill: Skill, visibility: Visibility) -> str | None:
        key = skill.name.casefold()
        if len(namesakes := reader.find([key]).get(key, ())) < 2:
            return None
        place = partial(_root_number, self.roots)
        for rival in filter(None, map(_read_again, namesakes)):
            if place(rival) < place(skill) and not visibility.objection(rival):
                return f"{rival.folder} has the same name"
        return None


def _root_number(roots: Sequence[Path], skill: Skill) -> int:
    holding = (n for n, root in enumerate(roots) if skill.path and skill.path.is_relative_to(root))
    return next(holding, len(roots))


def _document(path: str) -> search.Document:
    skill, warning = read_skill(Path(path))
    if not (skill.body or skill.description):
        return search.Document(problem="It has no description and no text, so it is left out.")
    entry = search.Entry(fields_of(skill), meaning=f"{skill.name} {skill.description}")
    return search.Document([entry], keys=[skill.name.casefold()], problem=warning)


def _read_again(path: str) -> Skill | None:
    """The text comes from the file, so that an index that lags never gives an old one."""
    with contextlib.suppress(OSError, MemhubError):
        return read_skill(Path(path))[0]
    return None


def _ranked(
    reader: search.Reader, need: Need, likeness: search.Likeness | None, limit: int
) -> list[tuple[str, Fit]]:
    rarest = sorted(need.weights, key=need.weights.__getitem__, reverse=True)
    # Words that no skill has are the rarest of all, and would crowd out those that find one.
    known = [term for term, skills in reader.frequencies(rarest).items() if skills]
    ids = list(reader.search(known[:SEARCH_TERMS], limit))
    cosines = likeness.best(limit // 3) | likeness.of(ids) if likeness else {}
    fits = []
    for row in reader.rows({*ids, *cosines}).values():
        name, description, body = (row.terms[field].split() for field in FIELD_WEIGHTS)
        fit = need.fit(name, description, body, cosines.get(row.id))
        if cosines and row.id not in cosines:
            # A new skill awaits its vector, and must not lose to all the others for that.
            hoped = need.fit(name, description, body, max(cosines.values()))
            fit = Fit(hoped.strength, fit.confidence)
        fits.append((row.path, fit))
    return sorted(fits, key=lambda pair: (-pair[1].strength, pair[0]))
