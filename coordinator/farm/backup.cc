#include "coordinator/farm/backup.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "common/base/log.h"
#include "common/base/text.h"
#include "coordinator/farm/upkeep.h"
#include "coordinator/store/audit.h"
#include "coordinator/store/blobs.h"
#include "coordinator/store/logs.h"
#include "coordinator/store/reserve.h"
#include "coordinator/store/retention.h"

namespace harrow::farm {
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
  BackupDraft(Farm& farm, const fs::path& destination)
      : farm_(farm), upkeep_(farm.upkeep()), destination_(destination), folder_(DraftOf(destination)) {
    fs::create_directories(destination.parent_path());
    shares_disk_ = FileSystemOf(destination.parent_path()) == FileSystemOf(upkeep_.data());
    RemoveTree(folder_);
    if (mkdir(folder_.c_str(), 0700) != 0) ThrowErrno("create", folder_);
  }
  BackupDraft(const BackupDraft&) = delete;
  BackupDraft& operator=(const BackupDraft&) = delete;
  ~BackupDraft() { RemoveTree(folder_); }

  // The database goes first, and says which files belong to that moment.
  void Fill() {
    const fs::path database = folder_ / kDatabaseFile;
    File::Open(database, O_WRONLY | O_CREAT | O_EXCL, 0600);
    farm_.Read([&](store::Database& db) {
      // Starts the snapshot. Without one, each commit of the farm would restart the copy.
      db.Execute("SELECT 1 FROM jobs");
      db.CopyTo(database, [this] { BeforeStep(); });
    });
    bytes_ = fs::file_size(database);
    Copy(upkeep_.data() / kAuthorityFile);
    Copy(upkeep_.data() / kAdminTokenFile);

    store::Database copy(database, store::Database::Access::kWrite);
    for (const std::string& digest : store::NeededBlobs(copy)) {
      if (!Copy(farm_.blobs().PathOf(digest))) log::Warning("blob {} is missing, so the backup lacks it too", digest);
    }
    // Not the logs of running attempts: after a restore, each is sent again from its start, or run again.
    for (const JobId job : store::JobsWithLogs(copy)) {
      for (const AttemptId& attempt : store::EndedAttemptsOf(copy, job)) Copy(farm_.logs().PathOf(attempt));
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
    upkeep_.GiveWayToShutdown();
    if (shares_disk_) farm_.reserve().CheckRoomFor(kChunkBytes);
  }

  // Returns whether there is such a file.
  bool Copy(const fs::path& path) {
    BeforeStep();
    const std::optional<File> source = File::OpenIfExists(path);
    if (!source) return false;
    const fs::path place = folder_ / path.lexically_relative(upkeep_.data());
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

  Farm& farm_;
  const Upkeep& upkeep_;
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
uint64_t WriteBackup(Farm& farm, const fs::path& destination) try {
  if (fs::exists(fs::symlink_status(destination))) {
    throw AlreadyExists("{} exists on the coordinator's host; name a new folder", Quoted(destination.string()));
  }
  RemoveBackupDrafts(farm.upkeep().settings().backup_dir);
  BackupDraft draft(farm, destination);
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

fs::path NewBackupPath(const UpkeepSettings& settings, const char* pattern) {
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

void PruneBackups(const UpkeepSettings& settings, const fs::path& newest) {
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
void RecordBackup(Farm& recording) {
  try {
    recording.Write([](Live& /*live*/) {});
  } catch (const Error& error) {
    log::Warning("the audit trail lacks a backup: {}", error.what());
  }
}

}  // namespace

v1::CreateBackupResponse CreateBackup(const Call& call, const v1::CreateBackupRequest& request) {
  Upkeep& upkeep = call.farm.upkeep();
  fs::path destination = fs::path(request.directory()).lexically_normal();
  if (!destination.has_filename()) destination = destination.parent_path();
  if (!request.directory().empty()) {
    if (!destination.is_absolute() || request.directory().find('\0') != std::string::npos) {
      throw InvalidInput("{} is not an absolute path; name a new folder on the coordinator's host",
                         Quoted(request.directory()));
    }
    CheckBackupPlace(upkeep.data(), destination);
  }
  const auto turn = upkeep.TakeTurn();
  if (request.directory().empty()) destination = NewBackupPath(upkeep.settings(), kManualBackupName);
  v1::CreateBackupResponse response;
  response.set_bytes(WriteBackup(call.farm, destination));
  response.set_directory(ValidUtf8(destination.string()));
  call.deed.subject = response.directory();
  RecordBackup(call.farm);
  return response;
}

absl::Time NextScheduledBackup(const UpkeepSettings& settings) {
  if (settings.backup_every == absl::InfiniteDuration()) return absl::InfiniteFuture();
  const std::map<absl::Time, fs::path> backups = ScheduledBackups(settings.backup_dir);
  return backups.empty() ? absl::Now() : std::min(backups.rbegin()->first, absl::Now()) + settings.backup_every;
}

void MakeScheduledBackup(Farm& farm) {
  const auto turn = farm.upkeep().TakeTurn();
  const fs::path destination = NewBackupPath(farm.upkeep().settings(), kScheduledBackupName);
  Deed deed = {.actor = store::kCoordinatorActor, .action = "CreateBackup", .subject = ValidUtf8(destination.string())};
  Farm recording = farm.Recording(deed);
  try {
    WriteBackup(farm, destination);
  } catch (const Error& error) {
    deed.action = "BackupFailed";
    deed.detail = error.what();
    RecordBackup(recording);
    throw;
  }
  RecordBackup(recording);
  PruneBackups(farm.upkeep().settings(), destination);
}

void CheckBackupPlace(const fs::path& data, const fs::path& place) {
  std::error_code unreadable;
  const fs::path real = fs::weakly_canonical(place, unreadable);
  const fs::path own = fs::canonical(data);
  if (IsWithin(real, own) && !IsWithin(real, own / kBackupFolder)) {
    throw InvalidInput("{} is among the coordinator's own files; choose a place outside its --data",
                       Quoted(place.string()));
  }
}

}  // namespace harrow::farm
