ALTER TABLE tasks ADD COLUMN expected_seconds REAL;  -- as estimated at submission; null for a model never seen

-- Of the attempt that decided the task.
ALTER TABLE history ADD COLUMN arch TEXT NOT NULL DEFAULT '';
ALTER TABLE history ADD COLUMN seconds REAL;
UPDATE history SET (arch, seconds) = (SELECT arch, seconds FROM attempts WHERE id = history.attempt);

CREATE INDEX passed_prepares ON attempts (environment) WHERE kind = 'prepare' AND outcome = 'pass';
