CREATE TABLE pools (
  name        TEXT PRIMARY KEY,
  spec        BLOB NOT NULL,     -- harrow.v1.Pool, with its defaults filled in
  last_number INTEGER NOT NULL,  -- the N of its last agent, NAME-N
  failures    INTEGER NOT NULL,
  problem     TEXT NOT NULL,
  next_try_at INTEGER
) STRICT;

-- Inserted before sbatch is called, so that no Slurm job is forgotten. A row outlives its pool until the job has ended.
CREATE TABLE allocations (
  agent        TEXT PRIMARY KEY,
  pool         TEXT NOT NULL,
  job_name     TEXT NOT NULL,    -- by which it is found in Slurm's queue
  slurm_job    TEXT NOT NULL,
  state        TEXT NOT NULL,
  detail       TEXT NOT NULL,
  submitted_at INTEGER NOT NULL,
  has_joined   INTEGER NOT NULL,
  has_worked   INTEGER NOT NULL,
  is_unwanted  INTEGER NOT NULL
) STRICT;

-- Its host was taken away, as by scancel.
ALTER TABLE attempts ADD COLUMN withdrawn INTEGER NOT NULL DEFAULT 0;
