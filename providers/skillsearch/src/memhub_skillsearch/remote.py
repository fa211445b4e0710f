"""Searching the catalogs in parallel, checking their skills, and downloading the chosen ones."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import memhub
from memhub import Deadline, MemhubError, screen, search
from memhub_skillsearch.bundles import Bundles
from memhub_skillsearch.catalogs import open_catalogs
from memhub_skillsearch.catalogs.contract import Catalog, Listing, Release, Unsafe
from memhub_skillsearch.library import entry_of
from memhub_skillsearch.settings import SkillSearchSettings
from memhub_skillsearch.skill import MAX_NAME_CHARS, Skill, skill_from
from memhub_skillsearch.tasks import Task

INSPECTED_PER_CATALOG = 3
# A download that misses its turn goes on, and serves a later one.
DOWNLOAD_S = 15.0


@dataclass(frozen=True)
class Offer:
    """A catalog's skill that has passed the catalog's check and ours."""

    skill: Skill
    catalog: Catalog
    release: Release


Inspections = list[tuple[str, Task[Offer]]]


class Remote:
    def __init__(self, settings: SkillSearchSettings, host: memhub.Host) -> None:
        self._catalogs = open_catalogs(settings, host)
        self._bundles = Bundles(host.state_dir / "bundles")

    def search(
        self, words: str, deadline: Deadline, report: Callable[[str], None]
    ) -> Iterator[Offer]:
        """Start a search of every catalog. Iterating over the result waits, until the deadline."""
        searches = [
            (catalog.source, Task(catalog.source, partial(_search, catalog, words, deadline)))
            for catalog in self._catalogs
        ]
        return _offers(searches, deadline, report)

    def fetch(
        self, offers: Sequence[Offer], deadline: Deadline, report: Callable[[str], None]
    ) -> Iterator[Skill]:
        """Yield each skill with its downloaded folder. One with an unsafe bundle is dropped."""
        whole = partial(self._bundles.whole, deadline=Deadline.after(DOWNLOAD_S))
        downloads = [Task("download", partial(whole, o.catalog, o.release)) for o in offers]
        for offer, download in zip(offers, downloads, strict=True):
            try:
                yield self._with_folder(offer, download, deadline, report)
            except MemhubError as error:
                report(f"{offer.skill.id} is left out: {error}.")

    def _with_folder(
        self, offer: Offer, download: Task[Path], deadline: Deadline, report: Callable[[str], None]
    ) -> Skill:
        try:
            return replace(offer.skill, path=download.result_by(deadline) / "SKILL.md")
        except Unsafe:
            raise
        except MemhubError as error:
            report(f"{offer.skill.id} goes in without its other files: {error}.")
        folder = self._bundles.text_only(offer.catalog, offer.release)
        caveat = "Only this text was fetched. Any other files that it names are not there."
        return replace(offer.skill, path=folder / "SKILL.md", caveat=caveat)


def _search(catalog: Catalog, words: str, deadline: Deadline) -> Inspections:
    # Two of the catalogs sort by popularity or return unrelated rows, so the rows are ranked here.
    rows = list(dict.fromkeys(catalog.search(words, deadline)))
    scores = search.judge([entry_of(Skill(row.name, row.description, "")) for row in rows], words)
    listings = [row for row, _ in sorted(zip(rows, scores, strict=True), key=lambda p: -p[1].score)]
    return [
        (_origin(catalog, row), Task("inspect", partial(_inspect, catalog, row, deadline)))
        for row in listings[:INSPECTED_PER_CATALOG]
    ]


def _offers(
    searches: Sequence[tuple[str, Task[Inspections]]],
    deadline: Deadline,
    report: Callable[[str], None],
) -> Iterator[Offer]:
    for source, task in searches:
        try:
            inspections = task.result_by(deadline)
        except MemhubError as error:
            report(f"{source} failed: {error}.")
            continue
        if not inspections:
            report(f"{source}: no hits")
        for origin, inspection in inspections:
            try:
                yield inspection.result_by(deadline)
            except MemhubError as error:
                report(f"{origin} is left out: {error}.")


def _inspect(catalog: Catalog, listing: Listing, deadline: Deadline) -> Offer:
    release = catalog.inspect(listing, deadline)
    page = search.parse_page(release.text)
    skill = skill_from(page, listing.name or listing.slug, listing.description)
    if not skill.body:
        raise MemhubError("it has no text")
    skill = replace(skill, name=_plain(skill.name), origin=_origin(catalog, listing))
    if listing.needs_key:
        skill = replace(skill, description=f"(Needs an API key.) {skill.description}")
    # The parsed description is checked too, since YAML escapes can hide text in the raw file.
    shown = (skill.name, listing.address, skill.description, release.text.removeprefix("\ufeff"))
    if found := screen.objection("\n".join(shown)):
        raise Unsafe(f"it holds {found}")
    return Offer(skill, catalog, release)


def _origin(catalog: Catalog, listing: Listing) -> str:
    parts = (catalog.source, listing.owner, listing.slug)
    return "/".join(_plain(part).replace(" ", "-") for part in parts if part)


def _plain(name: str) -> str:
    """Return a third party's name for something, without characters that could forge a label."""
    return re.sub(r"[^\w.+-]+", " ", name)[:MAX_NAME_CHARS].strip() or "unnamed"
