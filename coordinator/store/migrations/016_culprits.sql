ALTER TABLE stages ADD COLUMN reuse_key TEXT;  -- equal for stages that can stand in for each other
ALTER TABLE stages ADD COLUMN reused_job INTEGER;  -- the job that it took results from
CREATE INDEX stages_by_reuse_key ON stages (reuse_key) WHERE reuse_key IS NOT NULL;

ALTER TABLE hook_calls ADD COLUMN event TEXT NOT NULL DEFAULT 'ended';

-- The last few jobs that had a hook's name, and for which it did not run.
CREATE TABLE passed_over_jobs (
  hook   TEXT NOT NULL REFERENCES hooks ON DELETE CASCADE,
  job    INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
  reason TEXT NOT NULL,
  PRIMARY KEY (hook, job)
) STRICT, WITHOUT ROWID;

ALTER TABLE jobs ADD COLUMN bisects INTEGER;  -- the job for whose bisection the coordinator made it

CREATE TABLE bisections (
  job         INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
  is_running  INTEGER NOT NULL,
  stop_reason TEXT NOT NULL,  -- if somebody has asked it to stop
  progress    BLOB NOT NULL   -- harrow.storage.v1.Bisection
) STRICT;
CREATE INDEX running_bisections ON bisections (job) WHERE is_running;
