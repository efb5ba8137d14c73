#pragma once

#include <absl/time/time.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>

#include "common/base/error.h"
#include "common/base/files.h"

namespace harrow::farm {

inline constexpr const char* kDatabaseFile = "harrow.db";
inline constexpr const char* kAuthorityFile = "authority.pem";
inline constexpr const char* kAdminTokenFile = "admin.token";
inline constexpr const char* kBackupFolder = "backups";

struct UpkeepSettings {
  std::optional<uint64_t> reserve_bytes;
  absl::Duration keep_logs = absl::InfiniteDuration();
  absl::Duration keep_artifacts = absl::InfiniteDuration();
  // Absolute.
  fs::path backup_dir;
  absl::Duration backup_every = absl::InfiniteDuration();
  // How many scheduled backups stay.
  size_t backup_keep = 1;
};

// What the long chores share: backups, checks and sweeps. None of them runs on the farm's thread.
class Upkeep {
 public:
  Upkeep(const fs::path& data, UpkeepSettings settings) : data_(fs::canonical(data)), settings_(std::move(settings)) {}

  const fs::path& data() const { return data_; }
  const UpkeepSettings& settings() const { return settings_; }

  // One chore at a time, so that no file is removed while it is being copied or checked.
  std::unique_lock<std::mutex> TakeTurn() { return std::unique_lock(turn_); }

  void Stop() { is_stopping_ = true; }
  bool is_stopping() const { return is_stopping_; }
  // A chore calls this between its steps.
  void GiveWayToShutdown() const {
    if (is_stopping_) throw Unavailable("the coordinator is shutting down");
  }

 private:
  fs::path data_;
  UpkeepSettings settings_;
  std::mutex turn_;
  std::atomic<bool> is_stopping_ = false;
};

}  // namespace harrow::farm
