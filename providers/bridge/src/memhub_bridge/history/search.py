"""Finding messages, with the indexes that Hermes keeps where it has them."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from sqlite3 import Row
from typing import Any

from memhub_bridge.history.database import HELPER_SOURCES, Database, opened
from memhub_bridge.history.messages import capped, is_plain, text_of, when
from memhub_bridge.history.query import MAX_CHARS, Query, like, match_all

MAX_RESULTS = 100
# Ranking is what a common word costs, so the newest matches are ranked first, on their own.
_RANKED_FIRST = 1000
_WORD_INDEX, _TRIGRAM_INDEX = "messages_fts", "messages_fts_trigram"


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
        has_words = self._has(_WORD_INDEX)
        if query.words and has_words:
            yield from self._new(self._ranked(_WORD_INDEX, query.words, query.fragments))
        else:
            yield from self._new(self._inside_words())
        if has_words:
            yield from self._new(self._multimodal(f"^json AND {query.escaped_match()}"))
        if not self._seen and query.words and has_words and self._has(_TRIGRAM_INDEX):
            # A word set in Chinese text, or a part of a longer word.
            yield from self._new(self._inside_words(may_scan=False))
        if not self._seen or not has_words:
            yield from self._new(self._multimodal("^json" if has_words else ""))

    def _new(self, rows: Iterable[Row]) -> Iterator[tuple[Row, str]]:
        for row in rows:
            text = text_of(row)
            # Compaction stores the messages that it keeps a second time.
            identity = (row["session_id"], row["role"], text)
            if identity not in self._seen and (is_plain(row) or self._query.is_in(text)):
                self._seen.add(identity)
                yield row, text

    def _inside_words(self, may_scan: bool = True) -> Iterable[Row]:
        terms = self._query.terms
        long = tuple(term for term in terms if len(term) >= 3)
        if long and self._has(_TRIGRAM_INDEX):
            return self._ranked(_TRIGRAM_INDEX, long, [term for term in terms if len(term) < 3])
        return self._select("", [], terms, "m.id DESC") if may_scan else ()

    def _ranked(self, index: str, terms: tuple[str, ...], inside: Iterable[str]) -> Iterator[Row]:
        match = match_all(terms)
        newest = f"SELECT rowid FROM {index}(?) ORDER BY rowid DESC LIMIT 1 OFFSET {_RANKED_FIRST}"
        if edge := self._database.row(newest, match):
            for side in (">", "<="):
                condition = (f"f.rowid {side} ?", edge[0])
                yield from self._select(index, [match], inside, "f.rank", condition)
        else:
            yield from self._select(index, [match], inside, "f.rank")

    def _multimodal(self, match: str) -> Iterable[Row]:
        """Messages with pictures are stored as escaped JSON, so they are matched in Python."""
        starts_with_nul = ("m.content >= char(0) AND m.content < ?", "\x01")
        if match:
            return self._select(_WORD_INDEX, [match], (), "f.rowid DESC", starts_with_nul)
        return self._select("", [], (), "m.id DESC", starts_with_nul)

    def _select(
        self,
        index: str,
        match: list[str],
        inside: Iterable[str],
        order: str,
        *extra: tuple[str, object],
    ) -> Iterable[Row]:
        bound = [*extra, *(("m.content LIKE ? ESCAPE '!'", like(term)) for term in inside)]
        fixed = [self._database.visible, "m.role IN ('user', 'assistant')"]
        if self._source:
            bound.append(("s.source = ? COLLATE NOCASE", self._source))
        else:
            fixed.append(f"s.source NOT IN {HELPER_SOURCES}")
        # CROSS JOIN fixes the order of the loops, so that rows arrive sorted and one at a time.
        tables = f"{index}(?) f CROSS JOIN messages m ON m.id = f.rowid" if index else "messages m"
        return self._database.rows(
            "SELECT m.session_id, m.role, m.content, m.tool_calls, m.timestamp, s.title, s.source"
            f" FROM {tables} CROSS JOIN sessions s ON s.id = m.session_id"
            f" WHERE {' AND '.join(fixed + [sql for sql, _ in bound])} ORDER BY {order}",
            [*match, *(value for _, value in bound)],
        )

    def _has(self, table: str) -> bool:
        return self._database.row("SELECT 1 FROM sqlite_master WHERE name = ?", table) is not None
