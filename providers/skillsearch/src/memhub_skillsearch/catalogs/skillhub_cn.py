"""The client for skillhub.cn. Its files redirect to object storage."""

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


class SkillHubCn(Catalog):
    source = "skillhub.cn"

    def search(self, words: str, deadline: Deadline) -> list[Listing]:
        reply = self.service.json(
            "/api/skills",
            deadline,
            keyword=words,
            sortBy="score",
            order="desc",
            page=1,
            pageSize=ROWS,
        )
        if dig(reply, "code") != 0:
            raise MemhubError(f"the reply has code {text_at(reply, 'code')[:10] or 'none'}")
        return [
            _listing(row)
            for row in rows_at(reply, "data", "skills")
            if text_at(row, "slug") and dig(row, "labels", "pricing_type") != "paid"
        ]

    def inspect(self, listing: Listing, deadline: Deadline) -> Release:
        route = f"/api/v1/skills/{segment(listing.slug)}"
        detail = self.service.json(route, deadline)
        reports = dig(detail, "securityReports")
        scanners = reports if isinstance(reports, dict) else ()
        verdicts = {text_at(reports, scanner, "status").lower() for scanner in scanners}
        if verdicts & {"suspicious", "malicious"}:
            raise Unsafe(FLAGGED)
        if "benign" not in verdicts:
            raise Unsafe(NO_VERDICT)
        version = text_at(detail, "latestVersion", "version") or listing.version
        text = self.service.text(f"{route}/file", deadline, path="SKILL.md", version=version)
        return Release(listing, version, text)

    def download(self, release: Release, deadline: Deadline) -> bytes:
        slug, version = release.listing.slug, release.version
        return self.service.archive("/api/v1/download", deadline, slug=slug, version=version)


def _listing(row: Any) -> Listing:
    parts = [text_at(row, "description"), text_at(row, "description_zh")]
    return Listing(
        text_at(row, "slug"),
        text_at(row, "name"),
        " ".join(dict.fromkeys(filter(None, parts))),
        text_at(row, "namespace", "handle") or text_at(row, "ownerName"),
        text_at(row, "version"),
        needs_key=text_at(row, "labels", "requires_api_key") == "true",
    )
