CREATE TABLE expectations (
  id        INTEGER PRIMARY KEY AUTOINCREMENT,
  suite     TEXT NOT NULL,
  model     TEXT NOT NULL,
  case_name TEXT NOT NULL,
  variant   TEXT NOT NULL,      -- JSON object
  labels    TEXT NOT NULL,      -- JSON object
  body      BLOB NOT NULL,      -- harrow.v1.Expectation
  UNIQUE (suite, model, case_name, variant, labels)
) STRICT;

-- The finished tasks that had an attempt, less those of trials, laid out so that one model's past is one range.
CREATE TABLE history (
  suite      TEXT NOT NULL,
  model      TEXT NOT NULL,
  variant    TEXT NOT NULL,
  dated      INTEGER NOT NULL,  -- when its job was submitted
  task       INTEGER NOT NULL,
  job        INTEGER NOT NULL,
  attempt    INTEGER NOT NULL,
  card_model TEXT NOT NULL,     -- empty for an import that named none
  outcome    TEXT NOT NULL,
  verdict    TEXT NOT NULL,
  PRIMARY KEY (suite, model, variant, dated, task)
) STRICT, WITHOUT ROWID;

-- For each cause, in how many tasks of a run the rerun failed again, and in how many it passed.
CREATE TABLE signatures (
  run       INTEGER NOT NULL REFERENCES runs,
  signature TEXT NOT NULL,
  confirmed INTEGER NOT NULL,
  flaked    INTEGER NOT NULL,
  PRIMARY KEY (run, signature)
) STRICT, WITHOUT ROWID;
