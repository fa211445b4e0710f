BEGIN TRANSACTION;
CREATE TABLE done (plugin, key, PRIMARY KEY (plugin, key)) WITHOUT ROWID;
INSERT INTO "done" VALUES('mindpouch','day chat-1/20813/1 2404592059');
INSERT INTO "done" VALUES('mindpouch','message chat-1 58caa183');
CREATE TABLE state (key PRIMARY KEY, value);
INSERT INTO "state" VALUES('consent','{"mindpouch": 1798562417.596111}');
INSERT INTO "state" VALUES('model m at 127.0.0.1:46055','{"passed": [true, true], "paused_until": 0}');
INSERT INTO "state" VALUES('stopped','""');
CREATE TABLE usage (
    day, kind, background, requests, tokens, PRIMARY KEY (day, kind, background)
);
INSERT INTO "usage" VALUES('2026-12-29','facts',0,1,1000);
INSERT INTO "usage" VALUES('2026-12-29','cues',0,1,1000);
COMMIT;
PRAGMA user_version = 1;
