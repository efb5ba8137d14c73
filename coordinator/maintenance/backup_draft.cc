#include "coordinator/maintenance/backup_draft.h"

#include <absl/time/clock.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <optional>
#include <string>
#include <utility>

#include "coordinator/maintenance/backup_folder.h"
#include "coordinator/store/data_directory.h"
#include "coordinator/store/migrations/restore.h"

namespace harrow::maintenance {
namespace {

dev_t FileSystemOf(const fs::path& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) ThrowErrno("examine", path);
  return status.st_dev;
}

}  // namespace

BackupDraft::BackupDraft(fs::path data, const store::Reserve& reserve, const fs::path& destination,
                         std::function<void()> between_steps)
    : data_(std::move(data)),
      reserve_(reserve),
      destination_(destination),
      between_steps_(std::move(between_steps)),
      folder_(DraftOf(destination)) {
  fs::create_directories(destination.parent_path());
  shares_disk_ = FileSystemOf(destination.parent_path()) == FileSystemOf(data_);
  RemoveTree(folder_);
  if (mkdir(folder_.c_str(), 0700) != 0) ThrowErrno("create", folder_);
}

store::Database BackupDraft::CopyDatabase(store::Database& db) {
  const fs::path path = folder_ / store::kDatabaseFile;
  File::Open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
  const absl::Time now = absl::Now();
  // Starts the snapshot. Without one, each commit of the farm would restart the copy.
  db.Execute("SELECT 1 FROM jobs");
  db.CopyTo(path, [this] { BeforeStep(); });
  Copy(data_ / store::kAuthorityFile);
  Copy(data_ / store::kAdminTokenFile);
  store::Database copy(path, store::Database::Access::kWrite);
  store::MarkAsBackup(copy, now);
  return copy;
}

bool BackupDraft::Copy(const fs::path& file) {
  BeforeStep();
  const std::optional<File> source = File::OpenIfExists(file);
  if (!source) return false;
  const File copy = File::Open(PlaceFor(file), O_WRONLY | O_CREAT | O_EXCL, 0600);
  uint64_t offset = 0;
  for (std::string chunk; !(chunk = source->ReadAt(offset)).empty(); offset += chunk.size()) {
    copy.Write(chunk);
    BeforeStep();
  }
  return true;
}

bool BackupDraft::Link(const fs::path& file) {
  BeforeStep();
  return (shares_disk_ && fs::exists(file) && link(file.c_str(), PlaceFor(file).c_str()) == 0) || Copy(file);
}

uint64_t BackupDraft::Publish() {
  const uint64_t bytes = SyncTree(folder_);
  fs::rename(folder_, destination_);
  SyncDirectory(destination_.parent_path());
  return bytes;
}

void BackupDraft::BeforeStep() const {
  between_steps_();
  if (shares_disk_) reserve_.CheckRoomFor(kChunkBytes);
}

fs::path BackupDraft::PlaceFor(const fs::path& file) const {
  fs::path place = folder_ / file.lexically_relative(data_);
  fs::create_directories(place.parent_path());
  return place;
}

}  // namespace harrow::maintenance
