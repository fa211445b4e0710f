"""Finding messages, with the indexes that Hermes keeps where it has them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from sqlite3 import Row
from typing import Any

from memhub_bridge.history import chains
from memhub_bridge.history.database import Condition, Database, opened, source_filter
from memhub_bridge.history.messages import capped, is_plain, text_of, when
from memhub_bridge.history.query import MAX_CHARS, Query, like, match_all

_MAX_RESULTS = 100
# Ranking is what a common word costs, so matches are ranked in batches, the newest first.
_RANKED_TOGETHER = 1000
_WORD_INDEX, _TRIGRAM_INDEX = "messages_fts", "messages_fts_trigram"

# SQL's text functions stop at the NUL that such a message starts with. Comparison does not.
_IS_MULTIMODAL: Condition = ("m.content BETWEEN char(0) AND ?", "\x01")


def search(home: Path, text: str, limit: int, source: str) -> dict[str, Any]:
    query, limit = Query.of(text), capped("limit", limit, _MAX_RESULTS)
    with opened(home) as database:
        hits = list(islice(_Search(database, query, source).hits(), limit + 1)) if database else []
    results = [
        {
            "session_id": row["session_id"],
            "title": row["title"],
            "source": row["source"],
            "role": row["role"],
            "time": when(row["timestamp"]),
            "snippet": query.excerpt(content),
        }
        for row, content in hits[:limit]
    ]
    notes = []
    if len(hits) > limit:
        cure = f"Add words, or set `limit` (at most {_MAX_RESULTS})."
        notes.append(f"Only {limit} matches are shown. {cure}")
    if len(text.strip()) > MAX_CHARS:
        notes.append(f"Only the first {MAX_CHARS} characters of the query were used.")
    result = {"results": results, "truncated": len(hits) > limit}
    return result | ({"note": " ".join(notes)} if notes else {})


class _Search:
    def __init__(self, database: Database, query: Query, source: str) -> None:
        self._database = database
        self._query = query
        self._source = source
        self._seen: set[tuple[str, str, str]] = set()

    def hits(self) -> Iterator[tuple[Row, str]]:
        """Lazily, so that a later and slower way is tried only while there is room."""
        query = self._query
        is_indexed = self._has(_WORD_INDEX)
        by_word = bool(query.words) and is_indexed
        if by_word:
            yield from self._new(self._ranked(_WORD_INDEX, query.words, query.fragments))
        else:
            yield from self._new(self._inside_words(may_scan=True))
        # A message with a picture is stored as escaped JSON, which starts with the word "json".
        if is_indexed:
            yield from self._new(self._multimodal(f"^json AND {query.escaped_match()}"))
        else:
            yield from self._new(self._newest([_IS_MULTIMODAL]))
        if by_word and not self._seen:
            # Perhaps the word is part of a longer one, or is set in Chinese text.
            yield from self._new(self._inside_words(may_scan=False))
            yield from self._new(self._multimodal("^json", _may_hold(query)))

    def _new(self, rows: Iterable[Row]) -> Iterator[tuple[Row, str]]:
        for row in rows:
            text = text_of(row)
            # Compression stores the messages that it keeps a second time.
            identity = (self._chat_of(row), row["role"], text)
            if identity not in self._seen and (is_plain(row) or self._query.is_in(text)):
                self._seen.add(identity)
                yield row, text

    def _chat_of(self, row: Row) -> str:
        """The id that all the sessions of a chain share: that of its first."""
        child = chains.session(self._database, row["session_id"]) if row["has_parent"] else None
        return str(chains.chain(self._database, child)[-1]["id"] if child else row["session_id"])

    def _inside_words(self, may_scan: bool) -> Iterable[Row]:
        terms = self._query.terms
        long = tuple(term for term in terms if len(term) >= 3)
        if long and self._has(_TRIGRAM_INDEX):
            return self._ranked(_TRIGRAM_INDEX, long, [term for term in terms if len(term) < 3])
        return self._newest(_containing(terms)) if may_scan else ()

    def _ranked(self, index: str, terms: Sequence[str], fragments: Sequence[str]) -> Iterator[Row]:
        newest_first = f"SELECT rank, -rowid FROM {index}(?) ORDER BY rowid DESC"
        matches = self._database.rows(newest_first, [match_all(terms)])
        matches.row_factory = None
        while batch := matches.fetchmany(_RANKED_TOGETHER):
            ids = json.dumps([-negated_id for _, negated_id in sorted(batch)])
            # A cross join keeps the order of its left side, and reads no row before it is needed.
            tables = "json_each(?) best CROSS JOIN messages m ON m.id = best.value"
            sql, values = self._select(tables, _containing(fragments))
            yield from self._database.rows(sql, [ids, *values])

    def _multimodal(self, match: str, *conditions: Condition) -> Iterable[Row]:
        matches = (f"m.id IN (SELECT rowid FROM {_WORD_INDEX}(?))", match)
        return self._newest([matches, *conditions, _IS_MULTIMODAL])

    def _newest(self, conditions: list[Condition]) -> Iterable[Row]:
        sql, values = self._select("messages m", conditions)
        return self._database.rows(f"{sql} ORDER BY m.id DESC", values)

    def _select(self, tables: str, conditions: list[Condition]) -> tuple[str, list[object]]:
        conditions = [source_filter(self._source), *conditions]
        # Cheapest first: the columns that say whether a message is visible lie behind its text.
        tests = ["m.role IN ('user', 'assistant')", *(sql for sql, _ in conditions)]
        tests.append(self._database.visible)
        return (
            "SELECT m.session_id, m.role, m.content, m.tool_calls, m.timestamp, s.title, s.source,"
            f" s.parent_session_id IS NOT NULL AS has_parent FROM {tables}"
            f" CROSS JOIN sessions s ON s.id = m.session_id WHERE {' AND '.join(tests)}"
        ), [value for _, value in conditions]

    def _has(self, table: str) -> bool:
        return self._database.row("SELECT 1 FROM sqlite_master WHERE name = ?", table) is not None


def _may_hold(query: Query) -> Condition:
    """Spares decoding JSON that has no escaped letter, and lacks a part of the query."""
    stored = "CAST(substr(CAST(m.content AS BLOB), 2) AS TEXT)"
    sql = f"({stored} GLOB '*\\u*' OR {stored} LIKE ?)"
    return sql, f"%{query.longest_run()}%"


def _containing(fragments: Iterable[str]) -> list[Condition]:
    return [("m.content LIKE ? ESCAPE '!'", like(fragment)) for fragment in fragments]
