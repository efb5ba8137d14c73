ALTER TABLE tasks ADD COLUMN size BLOB;  -- harrow.storage.v1.TaskSize; null for one device to itself

-- These two only for an attempt on several devices: those besides `device`.
ALTER TABLE attempts ADD COLUMN peers TEXT;       -- JSON array of ids
ALTER TABLE attempts ADD COLUMN peer_facts BLOB;  -- harrow.storage.v1.Devices
ALTER TABLE attempts ADD COLUMN share BLOB;       -- harrow.v1.Resources, if others could join it on its card
ALTER TABLE attempts ADD COLUMN footprint BLOB;   -- harrow.v1.Footprint, if it was measured

ALTER TABLE agents ADD COLUMN reservations TEXT;  -- JSON object: by device, the task that it is kept for

-- What each task that may share a card is known to take.
CREATE TABLE footprints (
  suite     TEXT NOT NULL,
  model     TEXT NOT NULL,
  variant   TEXT NOT NULL,
  arch      TEXT NOT NULL,
  job       INTEGER NOT NULL REFERENCES jobs,  -- the last to measure it
  footprint BLOB NOT NULL,                     -- harrow.v1.Footprint
  is_stale  INTEGER NOT NULL,                  -- it must run alone before it shares again
  PRIMARY KEY (suite, model, variant, arch)
) STRICT, WITHOUT ROWID;
CREATE INDEX footprints_by_job ON footprints (job);
