BEGIN TRANSACTION;
CREATE TABLE given_existing (plugin TEXT PRIMARY KEY);
INSERT INTO "given_existing" VALUES('mindpouch');
CREATE TABLE unfinished_attempts (
    id INTEGER PRIMARY KEY REFERENCES waiting ON DELETE CASCADE,
    count INTEGER NOT NULL
);
CREATE TABLE waiting (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        plugin TEXT NOT NULL,
        scope TEXT NOT NULL,
        session TEXT NOT NULL,
        kind TEXT NOT NULL,
        body TEXT NOT NULL,
        created REAL NOT NULL,
        failures INTEGER NOT NULL DEFAULT 0,
        not_before REAL NOT NULL DEFAULT 0,
        error TEXT NOT NULL DEFAULT '',
        aside INTEGER NOT NULL DEFAULT 0,
        superseded INTEGER NOT NULL DEFAULT 0
    );
CREATE INDEX lanes ON waiting (plugin, scope, aside, id);
CREATE INDEX memory_writes ON waiting (plugin) WHERE kind = 'write';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('waiting',1798560418825068);
COMMIT;
PRAGMA user_version = 1;
