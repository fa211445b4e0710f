"""Opening state.db beside a live Hermes, whichever version wrote it."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

from memhub.api.errors import ToolError

HELPER_SOURCES = "('subagent', 'tool')"
"""Sessions that Hermes runs for itself. They are shown only to a caller who names the source."""

TURN_PATIENCE_S = 0.2
"""How long to wait for a writer while a person waits for a reply."""

# A call reads most pages once, and reusing a few buffers is faster than allocating one for each.
_BEGIN = "BEGIN; PRAGMA cache_size = 32; SELECT 1 FROM sqlite_master LIMIT 1"

_CANNOT_WRITE = ("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_IOERR", "SQLITE_FULL")

Condition = tuple[str, object]
"""SQL with one `?`, and the value for it."""


def source_filter(source: str) -> Condition:
    """Return the SQL condition on `sessions s` that selects one source.

    Without a source, it selects all but the sessions of Hermes's subagents and tools.
    """
    if source:
        return "s.source = ? COLLATE NOCASE", source
    return f"coalesce(s.source, ?) NOT IN {HELPER_SOURCES}", ""


class Database:
    """An open state.db, with SQL conditions that fit whichever version of Hermes wrote it."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._cursors: list[sqlite3.Cursor] = []

    def rows(self, sql: str, values: Sequence[object] = ()) -> sqlite3.Cursor:
        self._cursors.append(cursor := self._connection.execute(sql, values))
        return cursor

    def row(self, sql: str, *values: object) -> sqlite3.Row | None:
        with closing(self._connection.execute(sql, values)) as cursor:
            return next(cursor, None)

    def columns(self, table: str) -> set[str]:
        """Return the names of a table's columns, which are none if there is no such table."""
        return {row[1] for row in self.rows(f"PRAGMA table_info({table})")}

    @cached_property
    def message_columns(self) -> set[str]:
        return self.columns("messages")

    @cached_property
    def visible(self) -> str:
        """The condition on `messages m` that leaves out undone messages and Hermes's metadata."""
        conditions = ["m.role != 'session_meta'"]
        if "active" in self.message_columns:
            conditions.append(f"(m.active IS NOT 0 OR {self.compacted})")
        if "display_kind" in self.message_columns:
            conditions.append("m.display_kind IS NOT 'hidden'")
        return " AND ".join(conditions)

    @cached_property
    def compacted(self) -> str:
        """The condition on `messages m` for what the model now knows only from a summary."""
        return "(m.compacted IS 1)" if "compacted" in self.message_columns else "(0)"

    @cached_property
    def in_context(self) -> str:
        """The condition on `messages m` for what is sent to the model again."""
        return "m.active IS NOT 0" if "active" in self.message_columns else "1"

    @cached_property
    def spoken(self) -> str:
        """The condition on `messages m` for what the person and the assistant said."""
        conditions = ["m.role IN ('user', 'assistant')", "coalesce(m.tool_calls, '[]') = '[]'"]
        if "display_kind" in self.message_columns:
            conditions.append("coalesce(m.display_kind, '') IN ('', 'steer', 'skill_invocation')")
        return " AND ".join(conditions)

    def close(self) -> None:
        # An unfinished cursor would outlive the connection, and keep Hermes's log from shrinking.
        for cursor in self._cursors:
            cursor.close()
        self._connection.close()


@contextmanager
def opened(home: Path, patience_s: float = 5.0) -> Iterator[Database | None]:
    """Yield one consistent, read-only view of the history, or None if there is none yet.

    Nothing stays open between calls. An idle reader would stop Hermes from removing its write-ahead
    log at exit, and that log would then be replayed over a database restored from a snapshot.
    """
    # Never use open() on this file: closing it would drop the locks that Hermes holds.
    path = (home / "state.db").absolute()
    try:
        if not path.exists():
            yield None
            return
        with closing(_connect(path, patience_s)) as database:
            yield database if database.message_columns else None
    except UnicodeEncodeError as error:
        raise ToolError(f"{error.object!a} is not valid text. Copy it again.") from error
    except (sqlite3.Error, OSError) as error:
        raise ToolError(
            f"{path} cannot be read: {error}. Try again; if it persists, check the file's "
            "permissions and run `hermes doctor`."
        ) from error


def _connect(path: Path, patience_s: float, options: str = "") -> Database:
    uri = f"{path.as_uri()}?mode=ro{options}"
    connection = sqlite3.connect(uri, uri=True, timeout=patience_s, isolation_level=None)
    connection.row_factory = sqlite3.Row
    connection.text_factory = lambda data: data.decode(errors="replace")
    try:
        connection.executescript(_BEGIN)
    except sqlite3.Error as error:
        connection.close()
        # On a full or read-only disk SQLite cannot make its side files. With nothing in a log, the
        # main file is complete.
        logs = (path.with_name(path.name + end) for end in ("-wal", "-journal"))
        has_log = any(log.exists() and log.stat().st_size for log in logs)
        if options or has_log or not error.sqlite_errorname.startswith(_CANNOT_WRITE):
            raise
        return _connect(path, patience_s, "&immutable=1")
    return Database(connection)
