"""Whose conversation each stored session is, and which of them a reader may see."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from sqlite3 import Row
from typing import Any, NamedTuple

from memhub.api.audience import Audience
from memhub.api.host import Host
from memhub.api.hub_settings import HubSettings, load_hub_settings, settings_file
from memhub.api.session import Access, Session, session_from_details
from memhub.history import chains
from memhub.history.database import Database, opened
from memhub.history.messages import loaded

# Hermes stores `hermes chat -q`, and the runs of other programs, under sources of their own.
_PLATFORMS = {"oneshot": "cli", "tool": "cli"}
_SPEAKER_COLUMNS = ("user_id", "chat_id", "chat_type")


@dataclass(frozen=True)
class Origin:
    """The conversation that a session belongs to."""

    chat_id: str
    """The first of the sessions that compression has split the conversation into."""
    platform: str
    title: str
    audience: Audience
    """Who may see what was said there."""
    is_own: bool
    """True if it may be recalled: an owner talked there alone, and no rule turns the plugin off."""
    access: Access
    """What the rules allow the plugin there."""
    ancestors: tuple[str, ...]
    """The sessions that it may hold copies from, by compression or as a branch."""


class _Speaker(NamedTuple):
    audience: Audience
    is_named: bool
    is_remote: bool
    is_owner: bool
    access: Access


class Origins:
    """Looks up sessions' origins, under the `owners` and rules that hold when it is made.

    Hermes does not always store who was talking. `known` supplies that, by the session's id.
    """

    def __init__(self, host: Host, known: Mapping[str, Session]) -> None:
        self._host, self._known = host, known
        self._settings = _settings(host.home)
        self._speakers: dict[tuple[object, ...], _Speaker] = {}

    def of(self, database: Database, session_ids: Collection[str] | None) -> dict[str, Origin]:
        """Return the origins of those of these sessions that exist, or of all for None."""
        select = f"SELECT {chains.COLUMNS}, {_speaker_columns(database)} FROM sessions"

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
        # A continuation, a subagent or a branch may not say who is talking, but it holds their
        # words. So the nearest session that names a person or a chat decides.
        people = [self._speaker(each) for each in lineage]
        named = (each for each in people if each.is_named)
        remote = (each for each in reversed(people) if each.is_remote)
        speaker = next(named, None) or next(remote, people[-1])
        is_chat = row["source"] not in ("subagent", "tool") and chains.is_own_chat(
            database, links[-1]
        )
        return Origin(
            links[-1]["id"],
            str(row["source"]).lower(),
            next((link["title"] for link in links if link["title"]), ""),
            speaker.audience,
            is_chat and speaker.is_owner and speaker.access != "off",
            speaker.access,
            tuple(each["id"] for each in lineage[1:]),
        )

    def _speaker(self, row: Row) -> _Speaker:
        """Return who Hermes says was talking, completed by `known` if that is the same person."""
        known = self._known.get(row["id"])
        if (
            known
            and known.platform == row["source"]
            and row["user_id"] in (None, "", known.user_id)
        ):
            chat_id, chat_type = (
                row["chat_id"] or known.chat_id,
                row["chat_type"] or known.chat_type,
            )
            return self._judged(replace(known, chat_id=str(chat_id), chat_type=chat_type))
        key = (row["source"], row["origin_json"], *(row[name] for name in _SPEAKER_COLUMNS))
        if key not in self._speakers:
            session = session_from_details(self._host.home, "", _details(row))
            self._speakers[key] = self._judged(session)
        return self._speakers[key]

    def _judged(self, session: Session) -> _Speaker:
        audience, plugin = session.chat_audience, self._host.state_dir.name
        rules = (rule.access for rule in self._settings.rules if rule.applies(plugin, session))
        return _Speaker(
            audience,
            is_named=bool(session.user_id or session.chat_type),
            is_remote=audience.kind != "local" and session.platform != "subagent",
            is_owner=bool(self._settings.owner_of(audience)),
            access=next(rules, "full"),
        )


class Viewer:
    """A session that searches or reads past chats. It gets only those that it may see."""

    def __init__(self, host: Host, session: Session, known: Mapping[str, Session]) -> None:
        self.home = host.home
        self._session = session
        self._origins = Origins(host, known)
        self._allowed: dict[str, bool] = {}

    def may_see(self, database: Database, session_id: str) -> bool:
        """Return True if this stored session exists and may be shown."""
        if session_id not in self._allowed:
            origin = self._origins.of(database, [session_id]).get(session_id)
            allowed = origin and self._session.may_see(origin.audience, on_request=True)
            self._allowed[session_id] = bool(allowed)
        return self._allowed[session_id]

    def misses_chats(self) -> bool:
        """Return True if there is any stored chat that this viewer may not see."""
        with opened(self.home) as database:
            if database is None:
                return False
            kinds = ", ".join({"source", "user_id", "chat_type"} & database.columns("sessions"))
            samples = database.rows(f"SELECT max(id) FROM sessions GROUP BY {kinds}").fetchall()
            return not all(self.may_see(database, session_id) for (session_id,) in samples)


def speakers(home: Path) -> list[Session]:
    """Return a session for each person in each chat that Hermes has stored."""
    with opened(home) as database:
        if database is None:
            return []
        rows = database.rows(
            f"SELECT source, {_speaker_columns(database)}, max(started_at) FROM sessions"
            " GROUP BY source, user_id, chat_id, chat_type"
        )
        return [session_from_details(home, "", _details(row)) for row in rows]


def _speaker_columns(database: Database) -> str:
    stored = database.columns("sessions")
    names = (*_SPEAKER_COLUMNS, "origin_json")
    return ", ".join(name if name in stored else f"NULL AS {name}" for name in names)


def _details(row: Row) -> dict[str, Any]:
    """Return who was talking, in the keywords that Hermes passes to a provider's `initialize`."""
    origin = loaded(row["origin_json"])
    platform = str(row["source"] or "unknown").lower()
    stored = {name: row[name] for name in _SPEAKER_COLUMNS}
    stored["platform"] = _PLATFORMS.get(platform, platform)
    # In a shared chat the origin may describe another speaker, whose aliases must not count.
    is_same = isinstance(origin, dict) and str(origin.get("user_id")) == str(row["user_id"])
    return origin | stored if is_same else stored


def _settings(home: Path) -> HubSettings:
    """Return the hub's settings. Validation takes milliseconds, so it waits for a change."""
    try:
        return _validated(home, settings_file(home).read_bytes())
    except OSError:
        return load_hub_settings(home)[0]


@lru_cache(maxsize=8)
def _validated(home: Path, stored: bytes) -> HubSettings:
    return load_hub_settings(home)[0]
