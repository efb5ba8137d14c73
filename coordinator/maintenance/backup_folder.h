#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <map>
#include <set>

#include "coordinator/maintenance/chores.h"

// Where the backups are, and what they are called.
namespace harrow::maintenance {

// All but the manual ones are automatic, and are removed as they age.
enum class BackupKind : std::uint8_t { kManual, kScheduled, kUpgrade };

fs::path NewBackupPath(const fs::path& folder, BackupKind kind);
// Where a backup is until all of it is on disk, and while it is being removed.
fs::path DraftOf(const fs::path& backup);
// What a coordinator that was killed has left.
void RemoveBackupDrafts(const fs::path& folder);

std::map<absl::Time, fs::path> AutomaticBackups(const fs::path& folder);
// If there are more than `kept` automatic ones. Returns whether it removed one.
bool RemoveOldestBackup(const fs::path& folder, size_t kept);

// Those in the backup folder, and those that are still where the audit trail says that they were made.
std::set<fs::path> KnownBackups(const Chores& chores);

// Throws InvalidInput for a place among the coordinator's own files.
void CheckBackupPlace(const fs::path& data, const fs::path& place);

}  // namespace harrow::maintenance
