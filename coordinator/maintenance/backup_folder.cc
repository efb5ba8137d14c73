#include "coordinator/maintenance/backup_folder.h"

#include <absl/time/clock.h>

#include <array>
#include <string>

#include "common/base/log.h"
#include "common/base/text.h"
#include "coordinator/store/access/audit.h"
#include "coordinator/store/data_directory.h"

namespace harrow::maintenance {
namespace {

constexpr const char* kDraftSuffix = ".harrow-draft";

std::string NamePatternOf(BackupKind kind) {
  constexpr std::array kWords = {"manual", "scheduled", "upgrade"};
  return std::string(kWords.at(static_cast<size_t>(kind))) + "-%Y-%m-%dT%H-%M-%E3SZ";
}

}  // namespace

fs::path NewBackupPath(const fs::path& folder, BackupKind kind) {
  return folder / absl::FormatTime(NamePatternOf(kind), absl::Now(), absl::UTCTimeZone());
}

fs::path DraftOf(const fs::path& backup) {
  return backup.parent_path() / ('.' + backup.filename().string() + kDraftSuffix);
}

void RemoveBackupDrafts(const fs::path& folder) {
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    if (entry.path().extension() == kDraftSuffix) RemoveTree(entry);
  }
}

std::map<absl::Time, fs::path> AutomaticBackups(const fs::path& folder) {
  std::map<absl::Time, fs::path> backups;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    // With a lock file, it has been started as a data directory, and is no longer ours to remove.
    if (fs::exists(entry.path() / "lock", unreadable)) continue;
    for (const BackupKind kind : {BackupKind::kScheduled, BackupKind::kUpgrade}) {
      if (absl::Time made; absl::ParseTime(NamePatternOf(kind), entry.path().filename().string(), &made, nullptr)) {
        backups[made] = entry.path();
      }
    }
  }
  return backups;
}

bool RemoveOldestBackup(const fs::path& folder, size_t kept) {
  const std::map<absl::Time, fs::path> backups = AutomaticBackups(folder);
  if (backups.size() <= kept) return false;
  // Renamed first, so that half of one is never taken for a backup.
  const fs::path& oldest = backups.begin()->second;
  fs::rename(oldest, DraftOf(oldest));
  RemoveTree(DraftOf(oldest));
  log::Info("removed the backup {}", oldest.string());
  return true;
}

std::set<fs::path> KnownBackups(const Chores& chores) {
  const Names audited = chores.data.Read(store::AuditedBackups);
  std::set<fs::path> backups(audited.begin(), audited.end());
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(chores.settings.backup_dir, unreadable)) {
    if (entry.path().extension() != kDraftSuffix) backups.insert(entry.path());
  }
  std::erase_if(backups, [&](const fs::path& backup) {
    return !fs::exists(backup / store::kDatabaseFile, unreadable) ||
           fs::equivalent(backup, chores.data.path(), unreadable);
  });
  return backups;
}

void CheckBackupPlace(const fs::path& data, const fs::path& place) {
  std::error_code unreadable;
  const fs::path real = fs::weakly_canonical(place, unreadable);
  const fs::path own = fs::canonical(data);
  if (IsWithin(real, own) && !IsWithin(real, own / store::kBackupFolder)) {
    throw InvalidInput("{} is among the coordinator's own files; choose a place outside its --data",
                       Quoted(place.string()));
  }
}

}  // namespace harrow::maintenance
