ALTER TABLE tasks ADD COLUMN kind TEXT;           -- harrow.storage.v1.TaskKind; null for a model
ALTER TABLE tasks ADD COLUMN is_batched INTEGER;  -- its batches run in its place

-- What each batch runs.
CREATE TABLE batch_parts (
  batch     INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
  task      INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
  selection BLOB NOT NULL,  -- harrow.v1.Selection
  PRIMARY KEY (batch, task)
) STRICT, WITHOUT ROWID;
CREATE INDEX batches_by_task ON batch_parts (task);

ALTER TABLE cases ADD COLUMN model TEXT;            -- only in a batch's attempt, until they move to their tasks
ALTER TABLE attempts ADD COLUMN batches TEXT;       -- JSON array: the attempts that it is made of
ALTER TABLE attempts ADD COLUMN chosen_cases TEXT;  -- JSON array, if it ran only these

-- These three for a suite that discovers, once it has its tasks.
ALTER TABLE stages ADD COLUMN scope TEXT;             -- JSON object: the params that chose its tests
ALTER TABLE stages ADD COLUMN branch TEXT;            -- the name of its revision; empty for the trunk or a commit
ALTER TABLE stages ADD COLUMN is_whole_list INTEGER;  -- it has every model that was discovered

CREATE TABLE last_lists (
  suite  TEXT NOT NULL,
  scope  TEXT NOT NULL,
  job    INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
  models BLOB NOT NULL,  -- harrow.storage.v1.ModelList
  PRIMARY KEY (suite, scope)
) STRICT;

-- The models that have a case which passes only after earlier ones, and so are never split.
CREATE TABLE unsplittable_models (
  suite TEXT NOT NULL,
  model TEXT NOT NULL,
  job   INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
  PRIMARY KEY (suite, model)
) STRICT, WITHOUT ROWID;

ALTER TABLE suites ADD COLUMN is_built_in INTEGER;  -- its files are stored only once a job uses it
