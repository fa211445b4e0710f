"""Finding messages, with the indexes that Hermes keeps where it has them."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from sqlite3 import Row
from typing import Any

from memhub_bridge.history.database import Condition, Database, opened, source_filter
from memhub_bridge.history.messages import capped, is_plain, text_of, when
from memhub_bridge.history.query import MAX_CHARS, Query, like, match_all

MAX_RESULTS = 100
# Ranking is what a common word costs, so matches are ranked in batches, the newest first.
_RANKED_TOGETHER = 1000
_WORD_INDEX, _TRIGRAM_INDEX = "messages_fts", "messages_fts_trigram"

# SQL's text functions stop at the NUL that such a message starts with. Comparison does not.
_IS_MULTIMODAL: Condition = ("m.content BETWEEN char(0) AND ?", "\x01")


def search(home: Path, text: str, limit: int, source: str) -> dict[str, Any]:
    query, limit = Query.of(text), capped("limit", limit, MAX_RESULTS)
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
        notes.append(f"Only {limit} matches are shown. Add words, or set `limit` (at most 100).")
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
            ids = self._ranked(_WORD_INDEX, query.words)
            yield from self._new(self._messages(ids, _containing(query.fragments)))
        else:
            yield from self._new(self._inside_words(may_scan=True))
        # A message with a picture is stored as escaped JSON, which starts with the word "json".
        if is_indexed:
            yield from self._new(self._multimodal(f"^json AND {query.escaped_match()}"))
        else:
            yield from self._new(self._scan([_IS_MULTIMODAL]))
        if by_word and not self._seen:
            # Perhaps the word is part of a longer one, or is set in Chinese text.
            yield from self._new(self._inside_words(may_scan=False))
            yield from self._new(self._multimodal("^json"))

    def _new(self, rows: Iterable[Row]) -> Iterator[tuple[Row, str]]:
        for row in rows:
            text = text_of(row)
            # Compaction stores the messages that it keeps a second time.
            identity = (row["session_id"], row["role"], text)
            if identity not in self._seen and (is_plain(row) or self._query.is_in(text)):
                self._seen.add(identity)
                yield row, text

    def _inside_words(self, may_scan: bool) -> Iterable[Row]:
        terms = self._query.terms
        long = tuple(term for term in terms if len(term) >= 3)
        if long and self._has(_TRIGRAM_INDEX):
            short = _containing(term for term in terms if len(term) < 3)
            return self._messages(self._ranked(_TRIGRAM_INDEX, long), short)
        return self._scan(_containing(terms)) if may_scan else ()

    def _ranked(self, index: str, terms: tuple[str, ...]) -> Iterator[int]:
        newest_first = f"SELECT rank, -rowid FROM {index}(?) ORDER BY rowid DESC"
        matches = self._database.rows(newest_first, [match_all(terms)])
        matches.row_factory = None
        while batch := matches.fetchmany(_RANKED_TOGETHER):
            yield from (-negated_id for _, negated_id in sorted(batch))

    def _multimodal(self, match: str) -> Iterator[Row]:
        matches = self._database.rows(f"SELECT rowid FROM {_WORD_INDEX}(?)", [match]).fetchall()
        return self._messages((row[0] for row in reversed(matches)), [_IS_MULTIMODAL])

    def _messages(self, ids: Iterable[int], conditions: list[Condition]) -> Iterator[Row]:
        sql, values = self._select([*conditions, ("m.id = ?", None)])
        for message_id in ids:
            if row := self._database.row(sql, *values[:-1], message_id):
                yield row

    def _scan(self, conditions: list[Condition]) -> Iterable[Row]:
        sql, values = self._select(conditions)
        return self._database.rows(f"{sql} ORDER BY m.id DESC", values)

    def _select(self, conditions: list[Condition]) -> tuple[str, list[object]]:
        conditions = [source_filter(self._source), *conditions]
        # Cheapest first: the columns that say whether a message is visible lie behind its text.
        tests = ["m.role IN ('user', 'assistant')", *(sql for sql, _ in conditions)]
        tests.append(self._database.visible)
        return (
            "SELECT m.session_id, m.role, m.content, m.tool_calls, m.timestamp, s.title, s.source"
            " FROM messages m CROSS JOIN sessions s ON s.id = m.session_id"
            f" WHERE {' AND '.join(tests)}"
        ), [value for _, value in conditions]

    def _has(self, table: str) -> bool:
        return self._database.row("SELECT 1 FROM sqlite_master WHERE name = ?", table) is not None


def _containing(fragments: Iterable[str]) -> list[Condition]:
    return [("m.content LIKE ? ESCAPE '!'", like(fragment)) for fragment in fragments]
