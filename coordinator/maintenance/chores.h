#pragma once

#include <absl/time/time.h>

#include <atomic>
#include <mutex>
#include <optional>

#include "coordinator/engine/engine.h"
#include "coordinator/store/data_directory.h"

namespace harrow::maintenance {

struct Settings {
  // Absent unless given.
  std::optional<absl::Duration> keep_logs;
  std::optional<absl::Duration> keep_artifacts;
  // Absolute.
  fs::path backup_dir;
  absl::Duration backup_every = absl::InfiniteDuration();
  // How many automatic backups stay.
  size_t backup_keep = 1;
  // Nobody chose `backup_dir`, so its backups give way when the disk runs short.
  bool is_backup_dir_default = false;
};

// What backups, integrity checks and retention share. They take long, so none of them runs on the engine's thread.
class Chores {
 public:
  Chores(store::DataDirectory& directory, engine::Engine& writer, Settings chosen)
      : data(directory), engine(writer), settings(std::move(chosen)) {}

  store::DataDirectory& data;
  engine::Engine& engine;
  const Settings settings;

  // One chore at a time, so that no file is removed while it is being copied or checked.
  std::unique_lock<std::mutex> TakeTurn() { return std::unique_lock(turn_); }

  void Stop() { is_stopping_ = true; }
  bool is_stopping() const { return is_stopping_; }
  // A chore calls this between its steps.
  void GiveWayToShutdown() const {
    if (is_stopping_) throw Unavailable("the coordinator is shutting down");
  }

 private:
  std::mutex turn_;
  std::atomic<bool> is_stopping_ = false;
};

}  // namespace harrow::maintenance
