"""The client for EverMind SkillHub. Only a skill's detail page has its safety verdict."""

from typing import Any

from memhub import Deadline, MemhubError
from memhub_skillsearch.catalogs.contract import (
    FLAGGED,
    NO_VERDICT,
    ROWS,
    Catalog,
    Listing,
    Release,
    Unsafe,
    dig,
    rows_at,
    segment,
    text_at,
)

SKILLS = "/openapi/v1/skills"
LEAST_QUALITY = 0.45
LEAST_SAFETY = 0.7


class EverMind(Catalog):
    source = "evermind"

    def search(self, words: str, deadline: Deadline) -> list[Listing]:
        result = _opened(self.service.json(SKILLS, deadline, q=words, limit=ROWS))
        return [
            Listing(text_at(row, "id"), text_at(row, "name"), text_at(row, "description"))
            for row in rows_at(result, "items")
            if text_at(row, "id") and not _is_poor(row)
        ]

    def inspect(self, listing: Listing, deadline: Deadline) -> Release:
        detail = _opened(self.service.json(f"{SKILLS}/{segment(listing.slug)}", deadline))
        safety = dig(detail, "score_safety")
        if not isinstance(safety, int | float):
            raise Unsafe(NO_VERDICT)
        if dig(detail, "safety_flags") or not safety >= LEAST_SAFETY:
            raise Unsafe(FLAGGED)
        return Release(listing, text_at(detail, "version"), text_at(detail, "skill_md"))

    def download(self, release: Release, deadline: Deadline) -> bytes:
        return self.service.archive(f"{SKILLS}/{segment(release.listing.slug)}/download", deadline)


def _opened(envelope: Any) -> Any:
    if dig(envelope, "status") != 0:
        raise MemhubError(f"the reply has status {text_at(envelope, 'status')[:10] or 'none'}")
    return dig(envelope, "result")


def _is_poor(row: Any) -> bool:
    quality = dig(row, "quality_score")
    return isinstance(quality, int | float) and quality < LEAST_QUALITY
