#pragma once

#include <cstdint>
#include <functional>

#include "common/base/files.h"
#include "coordinator/store/files/reserve.h"
#include "coordinator/store/sql/database.h"

namespace harrow::maintenance {

// A backup in the making. Unless it is published, nothing is left of it.
class BackupDraft {
 public:
  // `between_steps` may throw, to give up.
  BackupDraft(fs::path data, const store::Reserve& reserve, const fs::path& destination,
              std::function<void()> between_steps);
  BackupDraft(const BackupDraft&) = delete;
  BackupDraft& operator=(const BackupDraft&) = delete;
  ~BackupDraft() { RemoveTree(folder_); }

  // Copies what the open transaction sees, with the farm's key and admin token. Returns the copy.
  store::Database CopyDatabase(store::Database& db);
  // These two return whether there is such a file. A link is for a file that no longer changes, and on another disk
  // becomes a copy.
  bool Copy(const fs::path& file);
  bool Link(const fs::path& file);

  // Returns its size.
  uint64_t Publish();

 private:
  void BeforeStep() const;
  fs::path PlaceFor(const fs::path& file) const;

  fs::path data_;
  const store::Reserve& reserve_;
  fs::path destination_;
  std::function<void()> between_steps_;
  fs::path folder_;
  bool shares_disk_ = false;
};

}  // namespace harrow::maintenance
