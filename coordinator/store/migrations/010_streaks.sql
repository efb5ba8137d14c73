-- A device's unexpected failures since it last passed anything. Most devices have no row.
CREATE TABLE streaks (
  agent       TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
  device      TEXT NOT NULL,
  length      INTEGER NOT NULL,
  unexplained TEXT NOT NULL,     -- JSON array of tasks
  witness     INTEGER,           -- a task
  wait_after  INTEGER NOT NULL,
  PRIMARY KEY (agent, device)
) STRICT, WITHOUT ROWID;

-- The same as `series` for each job name, so that `history --name` does not read a model's whole past either.
CREATE TABLE named_series (
  job_name   TEXT NOT NULL,
  suite      TEXT NOT NULL,
  model      TEXT NOT NULL,
  variant    TEXT NOT NULL,
  card_model TEXT NOT NULL,
  PRIMARY KEY (job_name, suite, model, variant, card_model)
) STRICT, WITHOUT ROWID;
INSERT OR IGNORE INTO named_series
SELECT j.name, h.suite, h.model, h.variant, h.card_model FROM history h CROSS JOIN jobs j ON j.id = h.job;

-- A known failure that fails in another way than was known.
ALTER TABLE cases ADD COLUMN status_changed INTEGER;
UPDATE cases SET status_changed = 1 WHERE verdict = 'known_failure' AND note GLOB 'status changed*';

-- Its problem is that Slurm's queue cannot be read.
ALTER TABLE pools ADD COLUMN is_queue_unreadable INTEGER NOT NULL DEFAULT 0;
UPDATE pools SET is_queue_unreadable = 1 WHERE problem GLOB 'cannot read Slurm''s queue*';
