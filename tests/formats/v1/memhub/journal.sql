PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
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
    );
INSERT INTO "waiting" VALUES(1,'diary','local','{"id": "s1", "door": "hermes", "platform": "cli", "user_id": "", "chat_id": "", "chat_type": "", "agent_context": "primary", "details": {}}','write','{"action": "add", "target": "user", "content": "Likes tea", "old_text": "", "metadata": {"tool_name": "memory"}}',1.79819913476365566247e+09,1,1.79819913485115981106e+09,'The diary is locked.',1,0);
INSERT INTO "waiting" VALUES(2,'diary','["telegram", "42", "dm", "42"]','{"id": "s1", "door": "hermes", "platform": "telegram", "user_id": "42", "chat_id": "42", "chat_type": "dm", "agent_context": "primary", "details": {"user_name": "owner"}}','turn','{"user": "O\u00f9 est le caf\u00e9?", "assistant": "Ici."}',1.79819913487724041935e+09,0,0.0,'',0,0);
CREATE INDEX lanes ON waiting (plugin, scope, aside, id);
CREATE INDEX memory_writes ON waiting (plugin) WHERE kind = 'write';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('waiting',2);
COMMIT;
