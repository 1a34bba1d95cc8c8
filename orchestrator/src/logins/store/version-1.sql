-- AUTOINCREMENT: an id is the associated data of its row's encryption, so none is used twice.
CREATE TABLE logins (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    folded_name TEXT NOT NULL UNIQUE,
    enabled INTEGER NOT NULL,
    persist_updates INTEGER NOT NULL,
    generation INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    domains TEXT NOT NULL,
    -- A 24-byte nonce, then JSON under XChaCha20-Poly1305.
    secret BLOB NOT NULL
) STRICT;

CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    -- Changes and uses are counted and bounded apart.
    is_change INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    time INTEGER NOT NULL,
    action TEXT NOT NULL,
    name TEXT,
    host TEXT,
    tool TEXT,
    changes TEXT,
    UNIQUE (is_change, serial)
) STRICT;
