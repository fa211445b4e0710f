PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE given (
    session, message, reply, plugin, source, audience,
    PRIMARY KEY (session, message, reply, plugin, source)
) WITHOUT ROWID;
INSERT INTO "given" VALUES('chat',288298,796157,'notes','Will.md','{"kind": "local"}');
COMMIT;
