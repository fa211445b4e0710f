"""Whose conversation each session is."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from sqlite3 import Row

from memhub.api.host import Host
from memhub.api.hub_settings import HubSettings, load_hub_settings, settings_file
from memhub.api.session import Session
from memhub.history import chains
from memhub.history.database import Database

# Hermes 0.22 stores `hermes chat -q` under a source of its own.
_PLATFORMS = {"oneshot": "cli"}
_PEER_COLUMNS = ("user_id", "chat_id", "chat_type")


@dataclass(frozen=True)
class Origin:
    chat_id: str
    """The first of the sessions that compression has split the conversation into."""
    platform: str
    title: str
    is_own: bool
    """An owner talked there alone, and no rule turns the plugin off there."""
    ancestors: tuple[str, ...]
    """The sessions that it may hold copies from, by compression or as a branch."""


class Origins:
    def __init__(self, host: Host, known: Mapping[str, Session]) -> None:
        self._host, self._known = host, known
        self._settings = _settings(host.home)
        self._verdicts: dict[tuple[object, ...], bool] = {}

    def of(self, database: Database, session_ids: Collection[str] | None) -> dict[str, Origin]:
        """Those of these sessions that exist; with None, all."""
        stored = database.columns("sessions")
        peer = (name if name in stored else f"NULL AS {name}" for name in _PEER_COLUMNS)
        select = f"SELECT {chains.COLUMNS}, {', '.join(peer)} FROM sessions"

        def lineage(row: Row | None) -> list[Row]:
            rows: dict[str, Row] = {}
            while row and row["id"] not in rows:
                rows[row["id"]] = row
                parent = row["parent_session_id"]
                row = database.row(f"{select} WHERE id = ?", parent) if parent else None
            return list(rows.values())

        if session_ids is None:
            rows = database.rows(select)
        else:
            among = f"{select} WHERE id IN (SELECT value FROM json_each(?))"
            rows = database.rows(among, [json.dumps(list(session_ids))])
        return {row["id"]: self._origin(database, lineage(row)) for row in rows.fetchall()}

    def _origin(self, database: Database, lineage: list[Row]) -> Origin:
        row = lineage[0]
        links = lineage[: len(chains.chain(database, row))] if len(lineage) > 1 else lineage
        platform = str(row["source"]).lower()
        # The session that compression starts may not say who is talking.
        peer = next(filter(None, map(self._peer, links)), ("", "", "", ()))
        is_own = chains.is_own_chat(database, links[-1]) and self._is_owner(platform, *peer)
        title = next((link["title"] for link in links if link["title"]), "")
        ancestors = tuple(each["id"] for each in lineage[1:])
        return Origin(links[-1]["id"], platform, title, is_own, ancestors)

    def _peer(self, row: Row) -> tuple[str, str, str, tuple[str, ...]] | None:
        """What Hermes stored, completed by what is known if that is about the same person."""
        user_id, chat_id, chat_type = (str(row[name] or "") for name in _PEER_COLUMNS)
        known = self._known.get(row["id"])
        if known and known.platform == row["source"] and user_id in ("", known.user_id):
            aliases = tuple(known.aliases)
            return known.user_id, chat_id or known.chat_id, chat_type or known.chat_type, aliases
        return (user_id, chat_id, chat_type, ()) if user_id or chat_type else None

    def _is_owner(
        self, platform: str, user_id: str, chat_id: str, chat_type: str, aliases: tuple[str, ...]
    ) -> bool:
        if (key := (platform, user_id, chat_id, chat_type, aliases)) not in self._verdicts:
            session = Session(
                self._host.home,
                platform=_PLATFORMS.get(platform, platform),
                user_id=user_id,
                chat_id=chat_id,
                chat_type=chat_type,
                aliases=aliases,
            )
            plugin, settings = self._host.state_dir.name, self._settings
            rule = next((each for each in settings.rules if each.applies(plugin, session)), None)
            is_off = rule is not None and rule.access == "off"
            self._verdicts[key] = bool(settings.owner_of(session.chat_audience)) and not is_off
        return self._verdicts[key]


def _settings(home: Path) -> HubSettings:
    """Checking them takes milliseconds, so that is done again only when the file changes."""
    try:
        return _checked(home, settings_file(home).read_bytes())
    except OSError:
        return load_hub_settings(home)[0]


@lru_cache(maxsize=8)
def _checked(home: Path, stored: bytes) -> HubSettings:
    return load_hub_settings(home)[0]
