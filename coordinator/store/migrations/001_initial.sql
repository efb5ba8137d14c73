-- Times are milliseconds since 1970. Outcomes, verdicts, states and roles are the API's words.

CREATE TABLE tokens (
  hash       TEXT PRIMARY KEY,  -- SHA-256 of the secret
  name       TEXT NOT NULL,     -- for the roles agent and join, the agent's
  role       TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  expires_at INTEGER
) STRICT, WITHOUT ROWID;

CREATE TABLE agents (
  name   TEXT PRIMARY KEY,
  hello  BLOB,                  -- its last harrow.v1.Hello, less the attempts
  online INTEGER NOT NULL DEFAULT 0,
  since  INTEGER NOT NULL
) STRICT;

CREATE TABLE secrets (
  name   TEXT PRIMARY KEY,
  value  TEXT NOT NULL,
  set_at INTEGER NOT NULL
) STRICT;

-- Current versions only. Every version's files stay in the blob store, and each job's plan holds its spec.
CREATE TABLE suites (
  name      TEXT PRIMARY KEY,
  spec      BLOB NOT NULL,      -- harrow.storage.v1.SuiteSpec
  pushed_at INTEGER NOT NULL
) STRICT;

CREATE TABLE lists (
  suite     TEXT NOT NULL REFERENCES suites,
  name      TEXT NOT NULL,
  from_push INTEGER NOT NULL,
  models    TEXT NOT NULL,      -- JSON array
  PRIMARY KEY (suite, name)
) STRICT;

CREATE TABLE jobs (
  id                INTEGER PRIMARY KEY AUTOINCREMENT,
  name              TEXT NOT NULL,
  plan              BLOB NOT NULL,  -- harrow.storage.v1.JobPlan
  concurrency_group TEXT NOT NULL,
  request_id        TEXT UNIQUE,
  request_digest    TEXT NOT NULL,
  rerun_of          INTEGER REFERENCES jobs,
  submitted_by      TEXT NOT NULL,
  submitter_role    TEXT NOT NULL,
  submitted_at      INTEGER NOT NULL,
  started_at        INTEGER,
  finished_at       INTEGER,
  state             TEXT NOT NULL DEFAULT 'queued',
  reason            TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX jobs_by_name ON jobs (name, submitted_at);
CREATE INDEX unfinished_jobs ON jobs (concurrency_group) WHERE finished_at IS NULL;

-- Runs and stages are inserted in the plan's order.
CREATE TABLE runs (
  id      INTEGER PRIMARY KEY,
  job     INTEGER NOT NULL REFERENCES jobs,
  name    TEXT NOT NULL,
  arch    TEXT NOT NULL,
  state   TEXT NOT NULL,
  reason  TEXT NOT NULL,
  handoff BLOB NOT NULL         -- harrow.storage.v1.Handoff
) STRICT;
CREATE INDEX runs_by_job ON runs (job);

CREATE TABLE stages (
  id           INTEGER PRIMARY KEY,
  run          INTEGER NOT NULL REFERENCES runs,
  suite        TEXT NOT NULL,
  expectations BLOB             -- harrow.storage.v1.Expectations
) STRICT;
CREATE INDEX stages_by_run ON stages (run);

CREATE TABLE tasks (
  id       INTEGER PRIMARY KEY,
  job      INTEGER NOT NULL REFERENCES jobs,
  stage    INTEGER NOT NULL REFERENCES stages,
  variant  TEXT NOT NULL,       -- dtype=bfloat16,mode=training
  model    TEXT NOT NULL,
  list     TEXT NOT NULL,       -- the first of the run's lists to name the model
  attempts INTEGER NOT NULL DEFAULT 0,
  attempt  INTEGER,             -- the latest, and once there is an outcome, the one that decided it
  outcome  TEXT,
  verdict  TEXT,
  message  TEXT
) STRICT;
CREATE INDEX tasks_by_job ON tasks (job);
CREATE INDEX tasks_by_stage ON tasks (stage);

-- Finished tasks, counted as they finish, so that following a job costs the same at any size.
CREATE TABLE tallies (
  stage   INTEGER NOT NULL REFERENCES stages,
  outcome TEXT NOT NULL,
  verdict TEXT NOT NULL,
  tasks   INTEGER NOT NULL,
  PRIMARY KEY (stage, outcome, verdict)
) STRICT, WITHOUT ROWID;

CREATE TABLE attempts (
  id           INTEGER PRIMARY KEY,
  lease        TEXT NOT NULL UNIQUE,  -- the id that the API shows
  job          INTEGER REFERENCES jobs,  -- only a probe can go without these two
  stage        INTEGER REFERENCES stages,
  kind         TEXT NOT NULL,
  task         INTEGER REFERENCES tasks,
  number       INTEGER NOT NULL,
  reason       TEXT NOT NULL,
  environment  TEXT NOT NULL,
  agent        TEXT NOT NULL,
  instance     TEXT NOT NULL,         -- the agent process that it went to
  labels       TEXT NOT NULL,         -- JSON object: the agent's, at the time
  device       TEXT NOT NULL,
  arch         TEXT NOT NULL,
  card_model   TEXT NOT NULL,
  device_facts BLOB NOT NULL,         -- harrow.v1.Device, at the time
  started_at   INTEGER NOT NULL,
  finished_at  INTEGER,
  outcome      TEXT,
  transient    INTEGER,
  message      TEXT,
  seconds      REAL,
  outputs      TEXT                   -- JSON object
) STRICT;
CREATE INDEX attempts_by_job ON attempts (job);
CREATE INDEX attempts_by_task ON attempts (task);
CREATE INDEX open_attempts ON attempts (job) WHERE finished_at IS NULL;
CREATE INDEX prepare_attempts ON attempts (job, environment) WHERE kind = 'prepare';

CREATE TABLE cases (
  attempt       INTEGER NOT NULL REFERENCES attempts,
  number        INTEGER NOT NULL,
  name          TEXT NOT NULL,
  outcome       TEXT NOT NULL,
  status        TEXT NOT NULL,
  message       TEXT NOT NULL,
  seconds       REAL,
  metrics       TEXT NOT NULL,  -- JSON object
  verdict       TEXT,           -- these three only in the attempt that decided its task
  note          TEXT,
  is_regression INTEGER,
  PRIMARY KEY (attempt, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE artifacts (
  attempt    INTEGER NOT NULL REFERENCES attempts,
  path       TEXT NOT NULL,
  digest     TEXT NOT NULL,
  size       INTEGER NOT NULL,
  executable INTEGER NOT NULL,
  PRIMARY KEY (attempt, path)
) STRICT, WITHOUT ROWID;
CREATE INDEX artifacts_by_digest ON artifacts (digest);

-- What each host ran a job with. The component is `driver`, or `suite/package`.
CREATE TABLE versions (
  job       INTEGER NOT NULL REFERENCES jobs,
  agent     TEXT NOT NULL,
  component TEXT NOT NULL,
  version   TEXT NOT NULL,
  PRIMARY KEY (job, agent, component, version)
) STRICT, WITHOUT ROWID;
