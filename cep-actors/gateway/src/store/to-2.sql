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

-- Events and matches that the archive's database may not have yet. `crc` covers `head` and `text`.
CREATE TABLE spool (
    first INTEGER PRIMARY KEY,
    count INTEGER NOT NULL,
    head BLOB NOT NULL,
    text BLOB NOT NULL,
    crc INTEGER NOT NULL
);

PRAGMA user_version = 2;
