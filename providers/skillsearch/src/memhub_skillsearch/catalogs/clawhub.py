"""The client for ClawHub. Two owners can use one slug, so every request names the owner."""

from typing import Any

from memhub import Deadline
from memhub.web import Refused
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

_HARMLESS = ("", "clean", "benign")
# The statuses for a skill that is malware or hidden, was removed, or is not yet scanned.
_BLOCKED = (403, 410, 423)


class ClawHub(Catalog):
    source = "clawhub"

    def search(self, words: str, deadline: Deadline) -> list[Listing]:
        reply = self.service.json(
            "/api/v1/search", deadline, q=words, limit=ROWS, nonSuspiciousOnly="true"
        )
        return [
            Listing(
                text_at(row, "slug"),
                text_at(row, "displayName"),
                text_at(row, "summary"),
                text_at(row, "ownerHandle"),
                text_at(row, "version"),
            )
            for row in rows_at(reply, "results")
            if text_at(row, "slug") and _is_hosted_and_unflagged(row)
        ]

    def inspect(self, listing: Listing, deadline: Deadline) -> Release:
        route = f"/api/v1/skills/{segment(listing.slug)}"
        detail = self.service.json(route, deadline, ownerHandle=listing.owner)
        # `moderation` is absent for a safe skill, so first check that the reply describes a skill.
        if not isinstance(dig(detail, "skill"), dict):
            raise Unsafe(NO_VERDICT)
        moderation = dig(detail, "moderation")
        if (
            dig(moderation, "isSuspicious")
            or dig(moderation, "isMalwareBlocked")
            or text_at(moderation, "verdict").lower() not in _HARMLESS
        ):
            raise Unsafe(FLAGGED)
        version = text_at(detail, "latestVersion", "version") or listing.version
        text = self.service.text(
            f"{route}/file", deadline, path="SKILL.md", ownerHandle=listing.owner, version=version
        )
        return Release(listing, version, text)

    def download(self, release: Release, deadline: Deadline) -> bytes:
        # For a skill that lives on GitHub this is JSON, which points to a whole repository that
        # ClawHub has not scanned. It is not followed.
        slug, owner, version = release.listing.slug, release.listing.owner, release.version
        try:
            return self.service.archive(
                "/api/v1/download", deadline, slug=slug, ownerHandle=owner, version=version
            )
        except Refused as error:
            if error.status in _BLOCKED:
                raise Unsafe(f"its catalog blocks its download ({error})") from None
            raise


def _is_hosted_and_unflagged(row: Any) -> bool:
    # Rows from other sites say "installable" too, but ClawHub has neither text nor verdict.
    return (
        text_at(row, "source") in ("", "clawhub")
        and text_at(row, "trust", "installability") in ("", "installable")
        and text_at(row, "trust", "clawHubVerdict").lower() in _HARMLESS
        and not dig(row, "native", "skill", "isSuspicious")
    )
