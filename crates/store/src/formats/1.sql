CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    status TEXT NOT NULL,
    workspace TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    next_seq INTEGER NOT NULL,
    appends INTEGER NOT NULL,
    summary TEXT NOT NULL
);
CREATE INDEX runs_by_start ON runs (started_at);
CREATE INDEX runs_by_status ON runs (status, started_at);
CREATE INDEX runs_by_workspace ON runs (workspace, started_at);

-- The events of one append, as JSON Lines, from `seq` on. Rows lie in the order of their writing, whatever their run,
-- so a commit adds pages at the end and rearranges none.
CREATE TABLE batches (run INTEGER NOT NULL, seq INTEGER NOT NULL, lines TEXT NOT NULL, UNIQUE (run, seq));

-- For people who query the file.
CREATE VIEW events AS
SELECT value AS json FROM batches, json_each('[' || replace(rtrim(lines, char(10)), char(10), ',') || ']');

CREATE TABLE blobs (run INTEGER NOT NULL, name TEXT NOT NULL, text TEXT NOT NULL, UNIQUE (run, name));

CREATE TABLE holds (
    run INTEGER,
    id INTEGER,
    slot INTEGER NOT NULL,
    day INTEGER NOT NULL,
    model TEXT NOT NULL,
    pool TEXT,
    amount INTEGER NOT NULL,
    PRIMARY KEY (run, id)
) WITHOUT ROWID;

CREATE TABLE accounts (
    day INTEGER,
    model TEXT,
    requests INTEGER NOT NULL,
    unpriced INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost INTEGER NOT NULL,
    held INTEGER NOT NULL,
    PRIMARY KEY (day, model)
) WITHOUT ROWID;

CREATE TABLE pools (name TEXT PRIMARY KEY, cost INTEGER NOT NULL, held INTEGER NOT NULL) WITHOUT ROWID;
