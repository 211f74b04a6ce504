CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    -- A file's absolute path, or note:HASH.
    name TEXT NOT NULL UNIQUE,
    -- The path that the user gave when it was indexed.
    root TEXT NOT NULL,
    -- A hash of the file's size and times; null while they are too fresh to be trusted.
    stamp INTEGER,
    -- A hash of its content.
    hash INTEGER NOT NULL
);

CREATE TABLE chunks (
    id INTEGER PRIMARY KEY,
    source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    first_line INTEGER NOT NULL,
    last_line INTEGER NOT NULL,
    -- A hash of the context and the text, under which their vectors are kept.
    hash INTEGER NOT NULL,
    -- The file's name and the headings above the text, a line each.
    context TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX chunks_by_source ON chunks (source);
CREATE INDEX chunks_by_hash ON chunks (hash);

-- Each chunk's terms, already folded and stemmed, under the chunk's id.
CREATE VIRTUAL TABLE terms USING fts5 (stems, tokenize = 'ascii', content = '', contentless_delete = 1);

-- Little-endian 32-bit floats of length one.
CREATE TABLE vectors (hash INTEGER NOT NULL, model TEXT NOT NULL, vector BLOB NOT NULL, UNIQUE (hash, model));
