PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE dropped (plugin, kind, day, count, PRIMARY KEY (plugin, kind, day));
CREATE TABLE given_existing (plugin TEXT PRIMARY KEY);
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
    , crashes INTEGER NOT NULL DEFAULT 0);
INSERT INTO "waiting" VALUES(1798561025796722,'diary','local','{"id": "s1", "door": "hermes", "platform": "cli", "user_id": "", "chat_id": "", "chat_type": "", "agent_context": "primary", "shared": false, "aliases": [], "details": {}}','write','{"action": "add", "target": "user", "content": "Likes tea", "old_text": "", "metadata": {}}',1.79856102579672241206e+09,0,0.0,'',0,0,1);
INSERT INTO "waiting" VALUES(1798561025796723,'diary','local','{"id": "s1", "door": "hermes", "platform": "cli", "user_id": "", "chat_id": "", "chat_type": "", "agent_context": "primary", "shared": false, "aliases": [], "details": {}}','turn','{"user": "Hello", "assistant": "Hi"}',1.79856102579672241206e+09,0,0.0,'',0,0,0);
CREATE INDEX lanes ON waiting (plugin, scope, aside, id);
CREATE INDEX memory_writes ON waiting (plugin) WHERE kind = 'write';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('waiting',1798561025796723);
COMMIT;
