#include "coordinator/maintenance/backup.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <map>

#include "common/base/log.h"
#include "common/base/text.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/maintenance/backup_draft.h"
#include "coordinator/maintenance/backup_folder.h"
#include "coordinator/maintenance/revocations.h"
#include "coordinator/store/data_directory.h"
#include "coordinator/store/migrations/migrations.h"
#include "coordinator/store/retention.h"

namespace harrow::maintenance {
namespace {

// The database goes first, and says which files belong to that moment.
void FillBackup(BackupDraft& draft, const Chores& chores, BackupKind kind) {
  store::DataDirectory& data = chores.data;
  // A manual backup shares no file with the farm, so that it can mend one that has rotted. Removing old logs must make
  // room, so only a backup that gives way to a full disk shares those.
  const bool shares_blobs = kind != BackupKind::kManual;
  const bool shares_logs = shares_blobs && chores.settings.is_backup_dir_default;
  const auto add = [&](const fs::path& file, bool is_shared) {
    return is_shared ? draft.Link(file) : draft.Copy(file);
  };
  store::Database copy = data.Read([&](store::Database& db) { return draft.CopyDatabase(db); });
  for (const std::string& digest : store::NeededBlobs(copy)) {
    if (!add(data.blobs().PathOf(digest), shares_blobs)) {
      log::Warning("blob {} is missing, so the backup lacks it too", digest);
    }
  }
  // Not the logs of running attempts: after a restore, each is sent again from its start, or run again.
  for (const JobId job : store::JobsWithLogs(copy)) {
    for (const AttemptId& attempt : store::EndedAttemptsOf(copy, job)) add(data.logs().PathOf(attempt), shares_logs);
  }
}

// The caller has the turn. Returns the backup's size.
uint64_t WriteBackup(Chores& chores, const fs::path& destination, BackupKind kind) try {
  if (fs::exists(fs::symlink_status(destination))) {
    throw AlreadyExists("{} exists on the coordinator's host; name a new folder", Quoted(destination.string()));
  }
  RemoveBackupDrafts(chores.settings.backup_dir);
  BackupDraft draft(chores.data.path(), chores.data.reserve(), destination, [&] { chores.GiveWayToShutdown(); });
  FillBackup(draft, chores, kind);
  const uint64_t bytes = draft.Publish();
  log::Info("wrote a backup to {}", destination.string());
  return bytes;
} catch (const Error&) {
  throw;
} catch (const std::runtime_error& failure) {
  throw FailedPrecondition("no backup was made: {}; choose a place with room that the coordinator's user may write to",
                           ValidUtf8(failure.what()));
}

// Older backups give way, but not the newest: the one that is to replace it may not fit either.
template <typename Write>
void WriteMakingRoom(const Settings& settings, const Write& write) {
  while (true) {
    try {
      write();
      return;
    } catch (const Error& error) {
      const bool lacks_room = error.code() == absl::StatusCode::kResourceExhausted;
      if (!lacks_room || !settings.is_backup_dir_default || !RemoveOldestBackup(settings.backup_dir, 1)) throw;
    }
  }
}

// A backup is worth most when the coordinator can store nothing more, so that must not fail it.
void AuditBackup(Chores& chores, const store::AuditRecord& audit) {
  try {
    chores.engine.Write([&](engine::Transaction& tx) {
      store::Audit(tx.db, tx.now, audit);
      if (audit.actor != store::kCoordinatorActor) tx.HideFromTasks(audit.subject);
    });
  } catch (const Error& error) {
    log::Warning("the audit trail lacks a backup: {}", error.what());
  }
  // Those that came while it was being written.
  RecordRevocations(chores);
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
  if (directory.empty()) destination = NewBackupPath(chores.settings.backup_dir, BackupKind::kManual);
  const uint64_t bytes = WriteBackup(chores, destination, BackupKind::kManual);
  audit.subject = ValidUtf8(destination.string());
  AuditBackup(chores, audit);
  return {.directory = audit.subject, .bytes = bytes};
}

void MakeScheduledBackup(Chores& chores) {
  const auto turn = chores.TakeTurn();
  const Settings& settings = chores.settings;
  const fs::path destination = NewBackupPath(settings.backup_dir, BackupKind::kScheduled);
  const std::string subject = ValidUtf8(destination.string());
  try {
    WriteMakingRoom(settings, [&] { WriteBackup(chores, destination, BackupKind::kScheduled); });
  } catch (const Error& error) {
    AuditBackup(chores, {.action = "BackupFailed", .subject = subject, .detail = error.what()});
    throw;
  }
  AuditBackup(chores, {.action = "CreateBackup", .subject = subject});
  // If the clock has been set back, the new one looks like the oldest.
  const auto has_older = [&] { return AutomaticBackups(settings.backup_dir).begin()->second != destination; };
  while (fs::exists(destination) && has_older() && RemoveOldestBackup(settings.backup_dir, settings.backup_keep)) {
  }
}

absl::Time NextScheduledBackup(const Settings& settings) {
  if (settings.backup_every == absl::InfiniteDuration()) return absl::InfiniteFuture();
  const std::map<absl::Time, fs::path> backups = AutomaticBackups(settings.backup_dir);
  return backups.empty() ? absl::Now() : std::min(backups.rbegin()->first, absl::Now()) + settings.backup_every;
}

// Nothing is writing, and an old schema cannot be asked which files it needs, so all are taken.
void BackUpBeforeMigration(const fs::path& data, const store::Reserve& reserve, const Settings& settings) {
  const fs::path database = data / store::kDatabaseFile;
  if (settings.backup_every == absl::InfiniteDuration() || !fs::exists(database)) return;
  store::Database db(database, store::Database::Access::kRead);
  if (!store::IsOutdated(db)) return;
  const fs::path destination = NewBackupPath(settings.backup_dir, BackupKind::kUpgrade);
  try {
    WriteMakingRoom(settings, [&] {
      BackupDraft draft(data, reserve, destination, [] {});
      draft.CopyDatabase(db);
      for (const char* folder : {"blobs", "logs"}) {
        std::error_code absent;
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(data / folder, absent)) {
          if (entry.is_regular_file()) draft.Link(entry.path());
        }
      }
      draft.Publish();
    });
  } catch (const std::runtime_error& failure) {
    throw FailedPrecondition(
        "the database must be migrated, and no backup could be made first: {}; give a --backup-dir with room, or go "
        "without one by --backup-every never",
        failure.what());
  }
  log::Info("wrote a backup to {}, before migrating the database", destination.string());
}

}  // namespace harrow::maintenance
