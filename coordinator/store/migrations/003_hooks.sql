CREATE TABLE hooks (
  name TEXT PRIMARY KEY,
  spec BLOB NOT NULL                -- harrow.v1.Hook
) STRICT;

-- Inserted in the transaction that ends the job, so ids are in the order in which jobs ended.
CREATE TABLE hook_calls (
  id          INTEGER PRIMARY KEY AUTOINCREMENT,
  hook        TEXT NOT NULL REFERENCES hooks ON DELETE CASCADE,
  job         INTEGER NOT NULL REFERENCES jobs,
  state       TEXT NOT NULL,
  tries       INTEGER NOT NULL,
  queued_at   INTEGER NOT NULL,
  last_try_at INTEGER,
  next_try_at INTEGER,              -- null during a try, and after the last
  message     TEXT NOT NULL
) STRICT;
CREATE INDEX hook_calls_by_hook ON hook_calls (hook);
CREATE INDEX waiting_hook_calls ON hook_calls (id) WHERE state = 'queued';

-- Set in the token that a try is lent.
ALTER TABLE tokens ADD COLUMN hook_call INTEGER REFERENCES hook_calls ON DELETE CASCADE;
