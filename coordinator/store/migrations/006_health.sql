ALTER TABLE attempts ADD COLUMN lost INTEGER;    -- it went down with its host
ALTER TABLE attempts ADD COLUMN voided INTEGER;  -- its device was quarantined afterwards

ALTER TABLE agents ADD COLUMN drain_reason TEXT NOT NULL DEFAULT '';  -- empty unless it is draining
ALTER TABLE agents ADD COLUMN pause_reason TEXT NOT NULL DEFAULT '';
ALTER TABLE agents ADD COLUMN labels TEXT NOT NULL DEFAULT '{}';      -- JSON object: laid over those in its Hello

-- Only the devices that are suspect or quarantined.
CREATE TABLE ailing_devices (
  agent         TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
  device        TEXT NOT NULL,
  state         TEXT NOT NULL,
  reason        TEXT NOT NULL,
  since         INTEGER NOT NULL,
  probe_at      INTEGER,          -- never, if an admin took it out
  failed_probes INTEGER NOT NULL,
  PRIMARY KEY (agent, device)
) STRICT, WITHOUT ROWID;
