"""One turn's way from a message to skills: rewrite, search, fuse, gate, fetch."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import memhub
from memhub import Deadline, MemhubError, search
from memhub_skillsearch import gate, rewriter
from memhub_skillsearch.fusion import confident_of, doubt, fused
from memhub_skillsearch.outgoing import words_to_send
from memhub_skillsearch.relevance import Match, Need
from memhub_skillsearch.skill import Skill
from memhub_skillsearch.sources import Sources
from memhub_skillsearch.tasks import Late, share_of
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


@dataclass
class Retrieval:
    sources: Sources
    session: memhub.Session
    message: str
    deadline: Deadline
    explain: Callable[[str], None]
    failures: list[str] = field(default_factory=list)
    """The steps that failed, which an empty result would otherwise hide."""
    _offers: dict[str, "Offer"] = field(default_factory=dict)

    def skills(self) -> list[Skill]:
        settings, agent = self.sources.settings, self.session.agent
        if not settings.top_k or search.is_small_talk(self.message):
            return []
        rewrites = settings.rewriter_is_on and self.sources.rewriter.client(agent)
        words = ""
        if rewrites:
            try:
                deadline = share_of(self.deadline, REWRITER_SHARE)
                words = rewriter.rewrite(self.sources.rewriter, agent, self.message, deadline)
            except MemhubError as error:
                self._fail(f"The rewriter failed: {error}. Only confident local skills go in.")
                return _skills(self._search_locally("")[0])
            if not words:
                self.explain("The rewriter says that no skill is needed.")
                return []
            self.explain(f"Rewritten as: {words}")
        offers = self._ask_catalogs(words)
        confident, weak = self._search_locally(words)
        third_party = self._scored(offers, words)
        if not settings.gate_is_on:
            passing = [match for match in third_party if match.fit.confidence > 0]
            return self._fetched(_skills(fused(confident, passing))[: settings.top_k])
        # Without the rewriter's word that a skill is needed, a weak match is not worth a call.
        shortlist = fused(confident + (weak if words else []), third_party)
        return self._gated(_skills(shortlist), fallback=_skills(confident))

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
        if not (words := words_to_send(self.message, rewritten)):
            return ()
        self.explain(f"Sent to the catalogs: {words}")
        remote = self.sources.remote
        return remote.search(words, share_of(self.deadline, CATALOG_SHARE), self.explain)

    def _search_locally(self, words: str) -> tuple[list[Match], list[Match]]:
        """The skills that may go in without the gate's say, and the next best."""
        library, top_k = self.sources.library, self.sources.settings.top_k
        count = max(top_k, LOCAL_SHORTLIST) if words else top_k
        visibility, deadline = self._visibility, share_of(self.deadline, LOCAL_SHARE)
        try:
            try:
                library.refresh(deadline)
            except Late:
                self.explain("The index is still being built. `memhub index` waits for it.")
            by_meaning = library.can_search_by_meaning(deadline)
            # The message ranks better than a model's summary, which helps when it finds nothing.
            rankings = [
                library.best(text, count, visibility, self.explain, by_meaning=by_meaning)
                for text in filter(None, (self.message, words))
            ]
        except MemhubError as error:
            self._fail(f"The local search failed: {error}")
            return [], []
        confident = next(filter(None, (confident_of(each[:top_k]) for each in rankings)), [])
        found = {m.skill.id: m for ranking in (*reversed(rankings), confident) for m in ranking}
        weak = sorted((m for m in found.values() if m not in confident), key=doubt)
        how = "keywords and embeddings" if by_meaning else "keywords"
        self.explain(f"local ({how}): {_listed(confident + weak)}")
        return confident, weak[: max(0, count - len(confident))]

    def _scored(self, offers: Iterable["Offer"], words: str) -> list[Match]:
        """A catalog's own order says nothing of relevance, so its hits take the local test."""
        by_source: dict[str, list[Match]] = {}
        for offer in offers:
            if reason := self._visibility.objection(offer.skill):
                self.explain(f"{offer.skill.id} is left out: {reason}.")
                continue
            fits = [Need(text).fit_of(offer.skill) for text in (self.message, words) if text]
            match = Match(offer.skill, max(fits, key=lambda fit: fit.confidence))
            by_source.setdefault(offer.catalog.source, []).append(match)
            self._offers.setdefault(offer.skill.id, offer)
        for source, matches in by_source.items():
            self.explain(f"{source}: {_listed(matches)}")
        return sorted((match for matches in by_source.values() for match in matches), key=doubt)

    def _gated(self, shortlist: Sequence[Skill], fallback: list[Skill]) -> list[Skill]:
        settings, agent = self.sources.settings, self.session.agent
        if not shortlist or not (most := min(settings.top_k, settings.max_select)):
            return []
        try:
            deadline = share_of(self.deadline, GATE_SHARE)
            kept = gate.select(self.sources.gate, agent, self.message, shortlist, most, deadline)
        except MemhubError as error:
            self._fail(f"The gate failed: {error}. Only confident local skills go in.")
            return fallback
        for skill in shortlist:
            self.explain(f"The gate {'keeps' if skill in kept else 'rejects'} {skill.id}.")
        return self._fetched(kept)

    def _fetched(self, skills: list[Skill]) -> list[Skill]:
        if not (offers := [self._offers[skill.id] for skill in skills if not skill.is_local]):
            return skills
        deadline = Deadline.after(min(self.deadline.remaining, DOWNLOAD_WAIT_S))
        fetched = {s.id: s for s in self.sources.remote.fetch(offers, deadline, self.explain)}
        return [fetched.get(s.id, s) for s in skills if s.is_local or s.id in fetched]


def _skills(matches: Iterable[Match]) -> list[Skill]:
    return [match.skill for match in matches]


def _listed(matches: Sequence[Match]) -> str:
    return ", ".join(f"{m.skill.name} ({m.fit.confidence:+.2f})" for m in matches) or "no hits"
