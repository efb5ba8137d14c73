-- The harness did not report this row: it is a case that the task never reached, or a file that no longer crashes.
ALTER TABLE cases ADD COLUMN inferred INTEGER;

-- From now on a pass or a skip has its usual verdict from the start, and judging changes only the exceptions.
UPDATE cases SET verdict = iif(outcome = 'pass', 'ok', 'skipped')
WHERE outcome IN ('pass', 'skip') AND verdict IS NULL
  AND attempt IN (SELECT a.id FROM tasks t JOIN attempts a ON a.task = t.id WHERE t.outcome IS NULL);

-- The cases that a task was held to, and that are gone or skipped. The next job of its name is held to them too.
CREATE TABLE lost_cases (
  task        INTEGER NOT NULL REFERENCES tasks,
  name        TEXT NOT NULL,
  last_ran    INTEGER NOT NULL,  -- a job, or 0 if only an expectation says that it should run
  is_skipped  INTEGER NOT NULL,
  is_required INTEGER NOT NULL,  -- no max_lost allows for it
  PRIMARY KEY (task, name)
) STRICT, WITHOUT ROWID;

-- Only until their run ends: the cases that may have moved here from another of its tasks.
CREATE TABLE new_cases (
  run     INTEGER NOT NULL REFERENCES runs,
  task    INTEGER NOT NULL,
  name    TEXT NOT NULL,
  PRIMARY KEY (run, task, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE accepted_losses (
  job_name TEXT NOT NULL,
  suite    TEXT NOT NULL,
  model    TEXT NOT NULL,
  variant  TEXT NOT NULL,
  name     TEXT NOT NULL,
  token    TEXT NOT NULL,        -- whose jobs it applies to; empty for everybody's
  job      INTEGER NOT NULL,     -- the one that was accepted
  PRIMARY KEY (job_name, suite, model, variant, name, token)
) STRICT, WITHOUT ROWID;

-- All three are set when the run ends.
ALTER TABLE runs ADD COLUMN lost INTEGER;
ALTER TABLE runs ADD COLUMN max_lost INTEGER;
ALTER TABLE runs ADD COLUMN held_to INTEGER;  -- a job, or 0 for none; null if the run is not one that is held

ALTER TABLE jobs ADD COLUMN accepted INTEGER NOT NULL DEFAULT 0;  -- so it can be a default baseline

-- By the token's name, so that it outlasts a reissue.
CREATE TABLE trusted_names (
  token   TEXT NOT NULL,
  pattern TEXT NOT NULL,
  PRIMARY KEY (token, pattern)
) STRICT, WITHOUT ROWID;

ALTER TABLE attempts ADD COLUMN asked_to_try_again INTEGER;  -- it exited with 75
