-- From version 1 to 2, in which `state` also has `spooled` and `outbox`.

-- This gateway's own events and matches, for other gateways. `logged` is in microseconds.
CREATE TABLE outbox (
    last INTEGER PRIMARY KEY,
    count INTEGER NOT NULL,
    logged INTEGER NOT NULL,
    events BLOB NOT NULL,
    crc INTEGER NOT NULL
);

-- How far the outboxes of other gateways have been taken.
CREATE TABLE origins (id INTEGER PRIMARY KEY, cursor INTEGER NOT NULL);

-- `query` names a pattern's query, and `expires` is in milliseconds. `last` and `confirmed` are ids.
CREATE TABLE subscriptions (
    key INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    text TEXT NOT NULL,
    crc INTEGER NOT NULL,
    query TEXT,
    expires INTEGER,
    last INTEGER NOT NULL,
    confirmed INTEGER NOT NULL
);

-- The events that each subscription has yet to confirm.
CREATE TABLE notices (
    subscription INTEGER NOT NULL,
    id INTEGER NOT NULL,
    json TEXT NOT NULL,
    crc INTEGER NOT NULL,
    PRIMARY KEY (subscription, id)
) WITHOUT ROWID;

CREATE TABLE advertisements (name TEXT PRIMARY KEY, filter TEXT NOT NULL, crc INTEGER NOT NULL);

-- Events and matches that the archive's database may not have yet. `crc` covers `head` and `text`.
CREATE TABLE spool (
    first INTEGER PRIMARY KEY,
    count INTEGER NOT NULL,
    head BLOB NOT NULL,
    text BLOB NOT NULL,
    crc INTEGER NOT NULL
);

PRAGMA user_version = 2;
