"""Finding messages, with the indexes that Hermes keeps where it has them."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from sqlite3 import Row
from typing import NamedTuple

from memhub.history import chains
from memhub.history.database import Condition, Database, opened, source_filter
from memhub.history.messages import COLUMNS, Message, is_plain, message_of, text_of
from memhub.history.origins import Viewer
from memhub.history.query import Query, Stems, like, match_all

# Ranking every match of a common word is slow, so matches are ranked in batches, newest first.
_RANKED_TOGETHER = 1000
_MATCHES_PER_KEY_WORD = 2000
_WORD_INDEX, _TRIGRAM_INDEX = "messages_fts", "messages_fts_trigram"

# SQL's text functions stop at the NUL that such a message starts with. Comparison does not.
_IS_MULTIMODAL: Condition = ("m.content BETWEEN char(0) AND ?", "\x01")


@dataclass(frozen=True)
class Hit:
    """A message that a search found."""

    message: Message
    title: str | None
    source: str
    snippet: str
    has_every_word: bool


class _Match(NamedTuple):
    row: Row
    text: str
    chat: str
    query: Query


def search(
    viewer: Viewer, text: str, limit: int, source: str = "", stems: Stems = str.split
) -> list[Hit]:
    """Return the messages with every word, or else the chats with the most key words."""
    query = Query.of(text)
    with opened(viewer.home) as database:
        if database is None:
            return []
        whole = list(islice(_Search(database, viewer, query, source).hits(), limit))
        matches = whole or _closest_chats(database, viewer, query.key_words(stems), source)[:limit]
    return [
        Hit(message_of(row, text), row["title"], row["source"], words.excerpt(text), bool(whole))
        for row, text, _, words in matches
    ]


def _closest_chats(
    database: Database, viewer: Viewer, words: list[Query], source: str
) -> list[_Match]:
    """Return the best message of each chat that has many of the key words, best chat first."""
    matches = [
        list(islice(_Search(database, viewer, word, source).hits(), _MATCHES_PER_KEY_WORD))
        for word in words
    ]
    chats: dict[str, dict[str, list[_Match]]] = defaultdict(lambda: defaultdict(list))
    rarity = {}
    for hits in sorted(filter(None, matches), key=len):
        rarity[hits[0].query] = 1 / len(hits)
        for hit in hits:
            chats[hit.chat][hit.text].append(hit)

    def coverage(hits: Iterable[_Match]) -> tuple[int, float]:
        found = {hit.query for hit in hits}
        return len(found), sum(rarity[word] for word in found)

    ranked = []
    for messages in chats.values():
        best = max(messages.values(), key=coverage)
        count, weight = coverage(hit for hits in messages.values() for hit in hits)
        ranked.append(((count, coverage(best), weight, best[0].row["id"]), best[0]))
    ranked.sort(key=lambda each: each[0], reverse=True)
    return [hit for (count, *_), hit in ranked if 2 * count > ranked[0][0][0]]


class _Search:
    def __init__(self, database: Database, viewer: Viewer, query: Query, source: str) -> None:
        self._viewer = viewer
        self._database = database
        self._query = query
        self._source = source
        self._seen: set[tuple[str, str, str]] = set()

    def hits(self) -> Iterator[_Match]:
        """Yield the matches, trying each slower way to search only if more are wanted."""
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

    def _new(self, rows: Iterable[Row]) -> Iterator[_Match]:
        """Yield the rows that match, may be shown, and are not copies of an earlier one."""
        for row in rows:
            if not self._viewer.may_see(self._database, row["session_id"]):
                continue
            text = text_of(row)
            # Compression stores the messages that it keeps a second time.
            identity = (self._chat_of(row), row["role"], text)
            if identity not in self._seen and (is_plain(row) or self._query.is_in(text)):
                self._seen.add(identity)
                yield _Match(row, text, identity[0], self._query)

    def _chat_of(self, row: Row) -> str:
        """Return the id of the first session of the message's conversation."""
        child = chains.session(self._database, row["session_id"]) if row["has_parent"] else None
        return str(chains.chain(self._database, child)[-1]["id"] if child else row["session_id"])

    def _inside_words(self, may_scan: bool) -> Iterable[Row]:
        terms = self._query.terms
        long = tuple(term for term in terms if len(term) >= 3)
        if long and self._has(_TRIGRAM_INDEX):
            return self._ranked(_TRIGRAM_INDEX, long, [term for term in terms if len(term) < 3])
        return self._newest(_containing(terms)) if may_scan else ()

    def _ranked(self, index: str, terms: Sequence[str], fragments: Sequence[str]) -> Iterator[Row]:
        """Yield the matches from one of Hermes's indexes, best first within each batch."""
        newest_first = f"SELECT rank, -rowid FROM {index}(?) ORDER BY rowid DESC"
        star = "*" if self._query.is_prefix and index == _WORD_INDEX else ""
        matches = self._database.rows(newest_first, [match_all(terms) + star])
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
            f"SELECT {COLUMNS}, s.title, s.source,"
            f" s.parent_session_id IS NOT NULL AS has_parent FROM {tables}"
            f" CROSS JOIN sessions s ON s.id = m.session_id WHERE {' AND '.join(tests)}"
        ), [value for _, value in conditions]

    def _has(self, table: str) -> bool:
        return self._database.row("SELECT 1 FROM sqlite_master WHERE name = ?", table) is not None


def _may_hold(query: Query) -> Condition:
    """Return a cheap condition that rules out most JSON messages without decoding them."""
    stored = "CAST(substr(CAST(m.content AS BLOB), 2) AS TEXT)"
    sql = f"({stored} GLOB '*\\u*' OR {stored} LIKE ?)"
    return sql, f"%{query.longest_run()}%"


def _containing(fragments: Iterable[str]) -> list[Condition]:
    return [("m.content LIKE ? ESCAPE '!'", like(fragment)) for fragment in fragments]
