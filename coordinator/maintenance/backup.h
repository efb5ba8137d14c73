#pragma once

#include <string>

#include "coordinator/maintenance/chores.h"
#include "coordinator/store/access/audit.h"

// A backup is a data directory. It is written under another name, and gets its own once all of it is on disk.
namespace harrow::maintenance {

struct Backup {
  std::string directory;
  uint64_t bytes = 0;
};

// Into a new folder, or for an empty `directory`, beside the scheduled ones. `audit` says who asked.
Backup MakeBackup(Chores& chores, const std::string& directory, store::AuditRecord audit);

// By the backups that exist, so that a restart neither skips nor repeats one.
absl::Time NextScheduledBackup(const Settings& settings);

// Then removes the oldest scheduled ones. A failure goes in the audit trail, and is thrown on.
void MakeScheduledBackup(Chores& chores);

// Before the data directory is opened. Does nothing if its schema is current, or backups are turned off.
void BackUpBeforeMigration(const fs::path& data, const store::Reserve& reserve, const Settings& settings);

}  // namespace harrow::maintenance
