ALTER TABLE agents ADD COLUMN idle_reasons TEXT;  -- JSON object: by device, why it takes none of the work that waits

-- When devices were there to be used.
CREATE TABLE online_spans (
  agent      TEXT NOT NULL,
  card_model TEXT NOT NULL,
  devices    INTEGER NOT NULL,
  started_at INTEGER NOT NULL,
  seen_at    INTEGER NOT NULL,  -- its end, once it is no longer open
  is_open    INTEGER NOT NULL
) STRICT;
CREATE INDEX open_spans ON online_spans (agent) WHERE is_open;

-- What a search looks through, apart from the results so that it need not read them. `job` is one that has the name.
ALTER TABLE jobs ADD COLUMN is_indexed INTEGER;
CREATE INDEX unindexed_jobs ON jobs (id) WHERE is_indexed IS NULL;
CREATE TABLE known_models (
  model TEXT NOT NULL,
  suite TEXT NOT NULL,
  job   INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
  PRIMARY KEY (model, suite)
) STRICT, WITHOUT ROWID;
CREATE TABLE known_cases (
  model TEXT NOT NULL,
  suite TEXT NOT NULL,
  name  TEXT NOT NULL,
  job   INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
  PRIMARY KEY (model, suite, name)
) STRICT, WITHOUT ROWID;
CREATE TABLE known_commits (
  job  INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
  name TEXT NOT NULL,
  PRIMARY KEY (job, name)
) STRICT, WITHOUT ROWID;
