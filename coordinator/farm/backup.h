#pragma once

#include "coordinator/farm/access.h"

// A backup is a data directory. It is written under another name, and gets its own once all of it is on disk.
namespace harrow::farm {

v1::CreateBackupResponse CreateBackup(const Call& call, const v1::CreateBackupRequest& request);

// By the backups that exist, so that a restart neither skips nor repeats one.
absl::Time NextScheduledBackup(const UpkeepSettings& settings);

// Then removes the oldest scheduled ones. A failure goes in the audit trail, and is thrown on.
void MakeScheduledBackup(Farm& farm);

// Throws InvalidInput for a place among the coordinator's own files.
void CheckBackupPlace(const fs::path& data, const fs::path& place);

}  // namespace harrow::farm
