#include "agent/link/spool.h"

namespace harrow::agent {

Spool::Spool(const fs::path& data) : directory_(data / "attempts"), spare_directory_(data / "spares") {
  RemoveTree(spare_directory_);
  fs::create_directories(directory_);
  // Without it, nothing is recycled.
  std::error_code disk_is_full;
  fs::create_directory(spare_directory_, disk_is_full);
  folder_permissions_ = fs::status(spare_directory_, disk_is_full).permissions();
}

std::vector<AttemptFolder> Spool::Folders() const {
  std::vector<AttemptFolder> folders;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory_)) {
    if (entry.is_directory()) folders.emplace_back(entry.path());
  }
  return folders;
}

void Spool::ReuseSpare(const AttemptFolder& folder) {
  std::unique_lock lock(mutex_);
  if (spares_.empty()) return;
  const fs::path spare = std::move(spares_.back());
  spares_.pop_back();
  lock.unlock();
  std::error_code ignored;
  fs::rename(spare, folder.directory(), ignored);
}

void Spool::Recycle(const AttemptFolder& folder) try {
  fs::path spare = spare_directory_ / folder.id();
  // First, so that a crash leaves no half of an attempt's folder.
  fs::rename(folder.directory(), spare);
  if (!AttemptFolder(spare).Reset(folder_permissions_)) {
    RemoveTree(spare);
    return;
  }
  const std::lock_guard lock(mutex_);
  spares_.push_back(std::move(spare));
} catch (const std::system_error&) {
  RemoveTree(folder.directory());
  RemoveTree(spare_directory_ / folder.id());
}

}  // namespace harrow::agent
