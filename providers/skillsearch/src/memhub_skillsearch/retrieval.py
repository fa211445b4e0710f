"""The steps from a message to its skills: rewrite, search, merge, gate and download."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import memhub
from memhub import Deadline, MemhubError, search
from memhub_skillsearch import gate, rewriter
from memhub_skillsearch.fusion import fused
from memhub_skillsearch.library import Match, entry_of, is_likely
from memhub_skillsearch.models import excerpt
from memhub_skillsearch.outgoing import words_to_send
from memhub_skillsearch.project import ProjectSkills
from memhub_skillsearch.skill import Skill
from memhub_skillsearch.sources import Sources
from memhub_skillsearch.tasks import share_of
from memhub_skillsearch.visibility import Visibility

if TYPE_CHECKING:
    from memhub_skillsearch.remote import Offer

# Each step's share of the time that is left when it begins.
REWRITER_SHARE = 0.45
CATALOG_SHARE = 0.45
LOCAL_SHARE = 0.7
GATE_SHARE = 0.9
DOWNLOAD_WAIT_S = 2.0

LOCAL_SHORTLIST = 4
KEPT_BY_GATE = 0.95


@dataclass
class Retrieval:
    """One search for the skills that fit a message."""

    sources: Sources
    session: memhub.Session
    message: str
    deadline: Deadline
    explain: memhub.Explain
    earlier: Sequence[memhub.Turn] = ()
    muted: Callable[[str], bool] = lambda name: False
    failures: list[str] = field(default_factory=list)
    """The steps that failed, which an empty result would otherwise hide."""
    _offers: dict[str, "Offer"] = field(default_factory=dict)

    def matches(self) -> list[Match]:
        """Return at most `top_k` skills that are likely to help.

        If there are none, return the weak matches.
        """
        settings, agent = self.sources.settings, self.session.agent
        if not settings.top_k or search.is_small_talk(self._own_words):
            return []
        rewrites = settings.rewriter_is_on and self.sources.rewriter.client(agent)
        words = ""
        if rewrites:
            try:
                deadline = share_of(self.deadline, REWRITER_SHARE)
                words = rewriter.rewrite(self.sources.rewriter, agent, self._for_models, deadline)
            except MemhubError as error:
                self._fail(f"The rewriter failed: {error}. Only likely local skills go in.")
                return self._search_locally("")[0]
            if not words:
                self.explain("The rewriter says that no skill is needed.")
                return []
            self.explain(f"Rewritten as: {words}")
        offers = self._ask_catalogs(words)
        likely, weak = self._search_locally(words)
        third_party = self._scored(offers, words)
        if not settings.gate_is_on:
            passing = [match for match in third_party if is_likely(match.score)]
            return self._fetched(fused(likely, passing)[: settings.top_k]) or weak[: settings.top_k]
        # A weak match goes to the gate only if the rewriter said that a skill is needed.
        return self._gated(fused(likely + (weak if words else []), third_party), fallback=likely)

    @cached_property
    def _own_words(self) -> str:
        return self.sources.host.mask(search.own_words(self.message))

    @property
    def _for_models(self) -> dict[str, str]:
        """The user's messages, as they are sent to the rewriter and the gate.

        The assistant's replies are left out, because they may quote private notes.
        """
        said = {"message": excerpt(self._own_words)}
        if self.earlier:
            before = self.sources.host.mask(search.own_words(self.earlier[-1].user))
            said["message_before"] = excerpt(before)
        return said

    def _objection(self, visibility: Visibility, skill: Skill) -> str | None:
        return "it is muted" if self.muted(skill.name) else visibility.objection(skill)

    def _fail(self, line: str) -> None:
        self.failures.append(line)
        self.explain(line)

    @cached_property
    def _visibility(self) -> Visibility:
        return Visibility(self.sources.host, self.session)

    def _ask_catalogs(self, rewritten: str) -> Iterable["Offer"]:
        if not self.sources.settings.endpoints:
            return ()
        if self.sources.lacks_gate(self.session.agent):
            self.explain("The catalogs are not asked: there is no model for the gate.")
            return ()
        if not (words := words_to_send(self._own_words, rewritten)):
            return ()
        self.explain(f"Sent to the catalogs: {words}")
        remote = self.sources.remote
        return remote.search(words, share_of(self.deadline, CATALOG_SHARE), self.explain)

    def _search_locally(self, words: str) -> tuple[list[Match], list[Match]]:
        """Return the local skills that score well enough without the gate, and the next best."""
        library, top_k = self.sources.library, self.sources.settings.top_k
        count = max(top_k, LOCAL_SHORTLIST)
        # The message ranks better than the rewriter's words, so those are only a fallback.
        queries = [(self.message, self.earlier), *([(words, ())] if words else [])]
        project = ProjectSkills(self.session.agent, partial(self._objection, self._visibility))
        try:
            if not library.collection.refresh(self.deadline.remaining * LOCAL_SHARE):
                self.explain("The index is still being built. `memhub index` waits for it.")
            rankings = [
                library.best(*each, project.objection, self.explain, count)
                + project.matches(*each, self.sources.host.embedding_model)
                for each in queries
            ]
        except MemhubError as error:
            self._fail(f"The local search failed: {error}")
            return [], []
        rankings = [sorted(ranking, key=lambda match: -match.score) for ranking in rankings]
        passing = ([each for each in ranking if is_likely(each.score)] for ranking in rankings)
        likely = next(filter(None, passing), [])[:top_k]
        found = {m.skill.id: m for ranking in (*reversed(rankings), likely) for m in ranking}
        weak = sorted((m for m in found.values() if m not in likely), key=lambda m: -m.score)
        self.explain(f"local: {_listed(likely + weak)}")
        return likely, weak[: count - len(likely)]

    def _scored(self, offers: Iterable["Offer"], words: str) -> list[Match]:
        """Return the catalogs' skills scored like local ones, since their order says little."""
        usable = []
        for offer in offers:
            if reason := self._objection(self._visibility, offer.skill):
                self.explain(f"{offer.skill.id} is left out: {reason}.", offer.skill.name)
            else:
                usable.append(offer)
                self._offers.setdefault(offer.skill.id, offer)
        if not usable:
            return []
        entries, model = (
            [entry_of(each.skill) for each in usable],
            self.sources.host.embedding_model,
        )
        scored = [
            search.judge(entries, text, model=model) for text in (self.message, words) if text
        ]
        by_source: dict[str, list[Match]] = {}
        for offer, *readings in zip(usable, *scored, strict=True):
            best = max(readings, key=lambda each: each.score)
            match = Match(offer.skill, best.score, best.basis)
            by_source.setdefault(offer.catalog.source, []).append(match)
        for source, matches in by_source.items():
            self.explain(f"{source}: {_listed(matches)}")
        return [match for matches in by_source.values() for match in matches]

    def _gated(self, shortlist: Sequence[Match], fallback: list[Match]) -> list[Match]:
        """Return the skills that the gate keeps, or `fallback` if the gate fails."""
        settings, agent = self.sources.settings, self.session.agent
        if not shortlist or not (most := min(settings.top_k, settings.max_select)):
            return []
        skills = [match.skill for match in shortlist]
        try:
            deadline = share_of(self.deadline, GATE_SHARE)
            kept = gate.select(self.sources.gate, agent, self._for_models, skills, most, deadline)
        except MemhubError as error:
            self._fail(f"The gate failed: {error}. Only likely local skills go in.")
            return fallback
        for skill in skills:
            if skill in kept:
                self.explain(f"The gate keeps {skill.id}.")
            else:
                self.explain(f"The gate rejects {skill.id}.", skill.name)
        return self._fetched([Match(skill, KEPT_BY_GATE, "the gate keeps it") for skill in kept])

    def _fetched(self, matches: list[Match]) -> list[Match]:
        """Return the matches with their files downloaded, without any whose bundle is refused."""
        if not (offers := [self._offers[m.skill.id] for m in matches if not m.skill.is_local]):
            return matches
        deadline = Deadline.after(min(self.deadline.remaining, DOWNLOAD_WAIT_S))
        fetched = {s.id: s for s in self.sources.remote.fetch(offers, deadline, self.explain)}
        return [
            replace(match, skill=fetched.get(match.skill.id, match.skill))
            for match in matches
            if match.skill.is_local or match.skill.id in fetched
        ]


def _listed(matches: Sequence[Match]) -> str:
    return ", ".join(f"{match.skill.name} ({match.score:.2f})" for match in matches) or "no hits"
