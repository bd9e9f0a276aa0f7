-- Version 1. Times are microseconds since 1970.

-- One row: whose archive this is, up to which sequence number it is written, and what it lacks.
CREATE TABLE ledger (store TEXT NOT NULL, sequence INTEGER NOT NULL, newest INTEGER NOT NULL, gaps TEXT NOT NULL);

-- `numeric` is a JSON array of the fields that have held a number.
CREATE TABLE types (
    id INTEGER PRIMARY KEY,
    folded TEXT NOT NULL,
    is_match INTEGER NOT NULL,
    name TEXT NOT NULL,
    numeric TEXT NOT NULL,
    UNIQUE (folded, is_match)
);

-- Its age counts from `time + delay`. `globe` and `plane` are its smallest cells, if it has a place.
CREATE TABLE events (
    sequence INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    type INTEGER NOT NULL,
    delay INTEGER NOT NULL,
    globe INTEGER,
    plane INTEGER,
    crc INTEGER NOT NULL,
    json BLOB NOT NULL
);
CREATE INDEX by_time ON events (time);
CREATE INDEX by_type ON events (type, time);

-- An event with a place is listed under one cell of each size.
CREATE TABLE places (
    cell INTEGER NOT NULL,
    time INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    PRIMARY KEY (cell, time, sequence)
) WITHOUT ROWID;
