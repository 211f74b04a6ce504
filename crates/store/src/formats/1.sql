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

-- The key is runs.id << 32 | seq, so a run's events lie together and need no index.
CREATE TABLE events (key INTEGER PRIMARY KEY, json TEXT NOT NULL);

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
    requests INTEGER NOT NULL DEFAULT 0,
    unpriced INTEGER NOT NULL DEFAULT 0,
    input_tokens INTEGER NOT NULL DEFAULT 0,
    cache_read_tokens INTEGER NOT NULL DEFAULT 0,
    cache_write_tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    cost INTEGER NOT NULL DEFAULT 0,
    held INTEGER NOT NULL,
    PRIMARY KEY (day, model)
) WITHOUT ROWID;

CREATE TABLE pools (name TEXT PRIMARY KEY, cost INTEGER NOT NULL DEFAULT 0, held INTEGER NOT NULL) WITHOUT ROWID;
