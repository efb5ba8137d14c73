#include "coordinator/store/data_directory.h"

#include "coordinator/store/migrations/migrations.h"

namespace harrow::store {
namespace {

// Taken for a new farm's, a lost database would have retention remove every blob.
fs::path DatabaseIn(const fs::path& data) {
  fs::path database = data / kDatabaseFile;
  if (fs::exists(data / "blobs") && (!fs::exists(database) || fs::is_empty(database))) {
    throw DataLoss(
        "{} is missing or empty, but the farm's other files are there; restore a backup, or give another --data",
        database.string());
  }
  return database;
}

}  // namespace

DataDirectory::DataDirectory(const fs::path& path, std::optional<uint64_t> reserve_bytes)
    : path_(fs::canonical(path)),
      reserve_(path_, reserve_bytes),
      writer_(OpenForWriting(DatabaseIn(path_))),
      logs_(path_ / "logs"),
      blobs_(path_ / "blobs") {}

Database DataDirectory::BeginRead() {
  std::unique_lock lock(mutex_);
  if (idle_readers_.empty()) idle_readers_.emplace_back(path_ / kDatabaseFile, Database::Access::kRead);
  Database reader = std::move(idle_readers_.back());
  idle_readers_.pop_back();
  lock.unlock();
  reader.Execute("BEGIN");
  return reader;
}

void DataDirectory::EndRead(Database reader) {
  reader.Execute("COMMIT");
  const std::lock_guard lock(mutex_);
  idle_readers_.push_back(std::move(reader));
}

}  // namespace harrow::store
