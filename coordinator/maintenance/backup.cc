#include "coordinator/maintenance/backup.h"

#include <absl/time/clock.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "common/base/log.h"
#include "common/base/text.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/store/data_directory.h"
#include "coordinator/store/retention.h"

namespace harrow::maintenance {
namespace {

constexpr const char* kScheduledBackupName = "scheduled-%Y-%m-%dT%H-%M-%E3SZ";
constexpr const char* kManualBackupName = "manual-%Y-%m-%dT%H-%M-%E3SZ";
constexpr const char* kDraftSuffix = ".harrow-draft";

dev_t FileSystemOf(const fs::path& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) ThrowErrno("examine", path);
  return status.st_dev;
}

bool IsWithin(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

fs::path DraftOf(const fs::path& backup) {
  return backup.parent_path() / ('.' + backup.filename().string() + kDraftSuffix);
}

// A backup in the making. Unless it is published, nothing is left of it.
class BackupDraft {
 public:
  BackupDraft(Chores& chores, const fs::path& destination)
      : chores_(chores), destination_(destination), folder_(DraftOf(destination)) {
    fs::create_directories(destination.parent_path());
    shares_disk_ = FileSystemOf(destination.parent_path()) == FileSystemOf(chores_.data.path());
    RemoveTree(folder_);
    if (mkdir(folder_.c_str(), 0700) != 0) ThrowErrno("create", folder_);
  }
  BackupDraft(const BackupDraft&) = delete;
  BackupDraft& operator=(const BackupDraft&) = delete;
  ~BackupDraft() { RemoveTree(folder_); }

  // The database goes first, and says which files belong to that moment.
  void Fill() {
    const fs::path database = folder_ / store::kDatabaseFile;
    File::Open(database, O_WRONLY | O_CREAT | O_EXCL, 0600);
    chores_.data.Read([&](store::Database& db) {
      // Starts the snapshot. Without one, each commit of the farm would restart the copy.
      db.Execute("SELECT 1 FROM jobs");
      db.CopyTo(database, [this] { BeforeStep(); });
    });
    bytes_ = fs::file_size(database);
    Copy(chores_.data.path() / store::kAuthorityFile);
    Copy(chores_.data.path() / store::kAdminTokenFile);

    store::Database copy(database, store::Database::Access::kWrite);
    for (const std::string& digest : store::NeededBlobs(copy)) {
      if (!Copy(chores_.data.blobs().PathOf(digest))) {
        log::Warning("blob {} is missing, so the backup lacks it too", digest);
      }
    }
    // Not the logs of running attempts: after a restore, each is sent again from its start, or run again.
    for (const JobId job : store::JobsWithLogs(copy)) {
      for (const AttemptId& attempt : store::EndedAttemptsOf(copy, job)) Copy(chores_.data.logs().PathOf(attempt));
    }
  }

  // Returns its size.
  uint64_t Publish() {
    // One sync for what may be a million files.
    if (syncfs(File::Open(folder_, O_RDONLY | O_DIRECTORY).descriptor()) != 0) ThrowErrno("sync", folder_);
    fs::rename(folder_, destination_);
    SyncDirectory(destination_.parent_path());
    return bytes_;
  }

 private:
  void BeforeStep() const {
    chores_.GiveWayToShutdown();
    if (shares_disk_) chores_.data.reserve().CheckRoomFor(kChunkBytes);
  }

  // Returns whether there is such a file.
  bool Copy(const fs::path& path) {
    BeforeStep();
    const std::optional<File> source = File::OpenIfExists(path);
    if (!source) return false;
    const fs::path place = folder_ / path.lexically_relative(chores_.data.path());
    fs::create_directories(place.parent_path());
    const File copy = File::Open(place, O_WRONLY | O_CREAT | O_EXCL, 0600);
    uint64_t offset = 0;
    for (std::string chunk; !(chunk = source->ReadAt(offset)).empty(); offset += chunk.size()) {
      copy.Write(chunk);
      BeforeStep();
    }
    bytes_ += offset;
    return true;
  }

  Chores& chores_;
  fs::path destination_;
  fs::path folder_;
  bool shares_disk_ = false;
  uint64_t bytes_ = 0;
};

// What a coordinator that was killed has left.
void RemoveBackupDrafts(const fs::path& folder) {
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    if (entry.path().extension() == kDraftSuffix) RemoveTree(entry);
  }
}

// The caller has the turn. Returns the backup's size.
uint64_t WriteBackup(Chores& chores, const fs::path& destination) try {
  if (fs::exists(fs::symlink_status(destination))) {
    throw AlreadyExists("{} exists on the coordinator's host; name a new folder", Quoted(destination.string()));
  }
  RemoveBackupDrafts(chores.settings.backup_dir);
  BackupDraft draft(chores, destination);
  draft.Fill();
  const uint64_t bytes = draft.Publish();
  log::Info("wrote a backup to {}", destination.string());
  return bytes;
} catch (const Error&) {
  throw;
} catch (const std::runtime_error& failure) {
  throw FailedPrecondition("no backup was made: {}; choose a place with room that the coordinator's user may write to",
                           ValidUtf8(failure.what()));
}

fs::path NewBackupPath(const Settings& settings, const char* pattern) {
  return settings.backup_dir / absl::FormatTime(pattern, absl::Now(), absl::UTCTimeZone());
}

std::map<absl::Time, fs::path> ScheduledBackups(const fs::path& folder) {
  std::map<absl::Time, fs::path> backups;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    absl::Time made;
    // With a lock file, it has been started as a data directory, and is no longer ours to remove.
    if (absl::ParseTime(kScheduledBackupName, entry.path().filename().string(), &made, nullptr) &&
        !fs::exists(entry.path() / "lock", unreadable)) {
      backups[made] = entry.path();
    }
  }
  return backups;
}

void PruneBackups(const Settings& settings, const fs::path& newest) {
  std::map<absl::Time, fs::path> older = ScheduledBackups(settings.backup_dir);
  std::erase_if(older, [&](const auto& backup) { return backup.second == newest; });
  for (; older.size() >= settings.backup_keep && !older.empty(); older.erase(older.begin())) {
    // Renamed first, so that half of one is never taken for a backup.
    const fs::path& oldest = older.begin()->second;
    fs::rename(oldest, DraftOf(oldest));
    RemoveTree(DraftOf(oldest));
  }
}

// A backup is worth most when the coordinator can store nothing more, so that must not fail it.
void AuditBackup(Chores& chores, const store::AuditRecord& audit) {
  try {
    chores.engine.Write([&](engine::Transaction& tx) { store::Audit(tx.db, tx.now, audit); });
  } catch (const Error& error) {
    log::Warning("the audit trail lacks a backup: {}", error.what());
  }
}

}  // namespace

Backup MakeBackup(Chores& chores, const std::string& directory, store::AuditRecord audit) {
  fs::path destination = fs::path(directory).lexically_normal();
  if (!destination.has_filename()) destination = destination.parent_path();
  if (!directory.empty()) {
    if (!destination.is_absolute() || directory.find('\0') != std::string::npos) {
      throw InvalidInput("{} is not an absolute path; name a new folder on the coordinator's host", Quoted(directory));
    }
    CheckBackupPlace(chores.data.path(), destination);
  }
  const auto turn = chores.TakeTurn();
  if (directory.empty()) destination = NewBackupPath(chores.settings, kManualBackupName);
  const uint64_t bytes = WriteBackup(chores, destination);
  audit.subject = ValidUtf8(destination.string());
  AuditBackup(chores, audit);
  return {.directory = audit.subject, .bytes = bytes};
}

void MakeScheduledBackup(Chores& chores) {
  const auto turn = chores.TakeTurn();
  const fs::path destination = NewBackupPath(chores.settings, kScheduledBackupName);
  const std::string subject = ValidUtf8(destination.string());
  try {
    WriteBackup(chores, destination);
  } catch (const Error& error) {
    AuditBackup(chores, {.action = "BackupFailed", .subject = subject, .detail = error.what()});
    throw;
  }
  AuditBackup(chores, {.action = "CreateBackup", .subject = subject});
  PruneBackups(chores.settings, destination);
}

absl::Time NextScheduledBackup(const Settings& settings) {
  if (settings.backup_every == absl::InfiniteDuration()) return absl::InfiniteFuture();
  const std::map<absl::Time, fs::path> backups = ScheduledBackups(settings.backup_dir);
  return backups.empty() ? absl::Now() : std::min(backups.rbegin()->first, absl::Now()) + settings.backup_every;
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
