-- These two only in the attempt that decided its task.
ALTER TABLE cases ADD COLUMN measurements BLOB;  -- harrow.storage.v1.Measurements
ALTER TABLE cases ADD COLUMN is_suspect INTEGER;

-- For an attempt that ran or prepared an old side: the stage whose code that is, which may be another job's.
ALTER TABLE attempts ADD COLUMN old_side INTEGER;
ALTER TABLE attempts ADD COLUMN paired_task INTEGER;  -- the task that it was the old side of
ALTER TABLE attempts ADD COLUMN follows INTEGER;      -- it had the device right after that task's last turn
CREATE INDEX old_turns ON attempts (paired_task) WHERE paired_task IS NOT NULL;

ALTER TABLE tasks ADD COLUMN is_sampled INTEGER;  -- it is measured in pairs, to test a geomean

-- Both are set when the run ends.
ALTER TABLE runs ADD COLUMN suspects INTEGER;
ALTER TABLE runs ADD COLUMN geomeans BLOB;  -- harrow.storage.v1.Geomeans

-- The jobs that set a job's levels, and the job itself if it may come to set one. Retention keeps their artifacts.
CREATE TABLE level_jobs (
  job       INTEGER NOT NULL REFERENCES jobs,
  level_job INTEGER NOT NULL,
  PRIMARY KEY (job, level_job)
) STRICT, WITHOUT ROWID;
