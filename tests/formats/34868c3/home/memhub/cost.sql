BEGIN TRANSACTION;
CREATE TABLE counts (day, plugin, what, amount, UNIQUE (day, plugin, what));
INSERT INTO "counts" VALUES('2026-12-29','memhub','turns',1);
INSERT INTO "counts" VALUES('2026-12-29','bridge','turns',1);
INSERT INTO "counts" VALUES('2026-12-29','mindpouch','turns',1);
INSERT INTO "counts" VALUES('2026-12-29','mindpouch','spoke',1);
INSERT INTO "counts" VALUES('2026-12-29','skillsearch','turns',1);
INSERT INTO "counts" VALUES('2026-12-29','memhub','spoke',1);
INSERT INTO "counts" VALUES('2026-12-29','memhub','blocks',226);
INSERT INTO "counts" VALUES('2026-12-29','mindpouch','blocks',90);
INSERT INTO "counts" VALUES('2026-12-29','memhub','requests',1);
INSERT INTO "counts" VALUES('2026-12-29','bridge','tool_schemas',999);
INSERT INTO "counts" VALUES('2026-12-29','mindpouch','tool_schemas',5129);
INSERT INTO "counts" VALUES('2026-12-29','mindpouch','system_prompt',605);
CREATE TABLE parts (day, part UNIQUE, sources);
INSERT INTO "parts" VALUES('2026-12-29','83f44d356496314c','{"4c7eec16273bbdbb": 65}');
CREATE TABLE prompts (plugin PRIMARY KEY, first_line, chars);
INSERT INTO "prompts" VALUES('mindpouch','a9bc93158e2e5b82',603);
CREATE TABLE sources (
    day, plugin, source, times, chars, UNIQUE (day, plugin, source)
);
INSERT INTO "sources" VALUES('2026-12-29','mindpouch','4c7eec16273bbdbb',1,65);
COMMIT;
PRAGMA user_version = 0;
