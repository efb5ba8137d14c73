CREATE TABLE audit (
  id      INTEGER PRIMARY KEY,
  time    INTEGER NOT NULL,
  actor   TEXT NOT NULL,
  action  TEXT NOT NULL,
  subject TEXT NOT NULL,
  detail  TEXT NOT NULL
) STRICT;

-- Set in a pool's join token: the N of the last host that joined with it as NAME-N.
ALTER TABLE tokens ADD COLUMN pool_number INTEGER;

-- The jobs that have ended. Their files age from when they were noted here, since an import's own date can be long ago.
-- An artifact that has been removed keeps its row, with an empty digest.
CREATE TABLE retention (
  job                  INTEGER PRIMARY KEY REFERENCES jobs,
  noted_at             INTEGER NOT NULL,
  logs_removed_at      INTEGER,
  artifacts_removed_at INTEGER
) STRICT;
