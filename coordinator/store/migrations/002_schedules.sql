CREATE TABLE schedules (
  name         TEXT PRIMARY KEY,
  request      BLOB NOT NULL,     -- harrow.v1.SetScheduleRequest, less its folders
  suites       TEXT NOT NULL,     -- JSON object: for each folder that the job file names, the suite that it was pushed as
  next_at      INTEGER NOT NULL,  -- moves on in the transaction that stores the job, so no time fires twice
  last_at      INTEGER,
  last_job     INTEGER REFERENCES jobs,
  last_problem TEXT NOT NULL
) STRICT;
CREATE INDEX schedules_by_time ON schedules (next_at);
