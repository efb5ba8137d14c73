-- To a hook, or under its owner's name to a browser. Until now, only these and join tokens could expire.
ALTER TABLE tokens ADD COLUMN is_lent INTEGER NOT NULL DEFAULT 0;
UPDATE tokens SET is_lent = 1 WHERE expires_at IS NOT NULL AND role != 'join';
ALTER TABLE tokens ADD COLUMN last_used_at INTEGER;  -- to the minute

-- However a token goes, no restore may bring it back. A hook's soon expires anyway.
CREATE TABLE revoked_tokens (hash TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
CREATE TRIGGER remember_revocation AFTER DELETE ON tokens WHEN old.hook_call IS NULL
BEGIN
  INSERT OR IGNORE INTO revoked_tokens VALUES (old.hash);
END;

-- The last --keep-logs and --keep-artifacts that were given, so that they travel with a backup.
CREATE TABLE retention_periods (
  name         TEXT PRIMARY KEY,
  milliseconds INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

ALTER TABLE artifacts ADD COLUMN withheld INTEGER;  -- it holds a secret

ALTER TABLE agents ADD COLUMN occupied_devices TEXT NOT NULL DEFAULT '{}';  -- JSON object: for each, the reason

-- Every revocation looks up where the backups are.
CREATE INDEX audited_backups ON audit (subject) WHERE action = 'CreateBackup';
