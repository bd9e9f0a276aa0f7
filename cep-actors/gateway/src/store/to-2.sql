-- From version 1 to 2, in which `state` also has `spooled`.

-- Events and matches that the archive's database may not have yet. `crc` covers `head` and `text`.
CREATE TABLE spool (
    first INTEGER PRIMARY KEY,
    count INTEGER NOT NULL,
    head BLOB NOT NULL,
    text BLOB NOT NULL,
    crc INTEGER NOT NULL
);

PRAGMA user_version = 2;
