#pragma once

#include <absl/time/time.h>

#include <functional>
#include <mutex>
#include <shared_mutex>
#include <string>

#include "agent/storage/host_cache.h"

namespace harrow::agent {

struct StorageSettings {
  // Both absolute. `cache` is the tasks' HARROW_CACHE.
  fs::path data;
  fs::path cache;
  // Otherwise it was given with --cache, and is never evicted from.
  bool is_cache_ours = false;
  // For the HostCache.
  uint64_t limit_bytes = 0;
  uint64_t min_free_bytes = 0;
};

// Keeps room on the disks that attempts write to, and says when it cannot. Any thread may call.
class DiskMonitor {
 public:
  // `on_change` is given the reason to pause, or "" when there is none any more.
  DiskMonitor(const StorageSettings& settings, HostCache& host_cache, std::function<void(const std::string&)> on_change)
      : settings_(settings), host_cache_(host_cache), on_change_(std::move(on_change)) {}

  // Measures, and evicts what it must and may.
  void Check();

  // Why a write may have failed since `start`, or "": a disk had no room at all, or is short now.
  std::string ShortageSince(absl::Time start);

  // Nothing is evicted from HARROW_CACHE while an attempt holds this.
  std::shared_lock<std::shared_mutex> UseCache() { return std::shared_lock(cache_in_use_); }

 private:
  void MakeRoom();
  void EvictFromOwnCache();

  const StorageSettings& settings_;
  HostCache& host_cache_;
  std::function<void(const std::string&)> on_change_;
  std::shared_mutex cache_in_use_;

  std::mutex mutex_;
  // All guarded by mutex_.
  std::string shortage_;
  std::string last_overflow_;
  absl::Time last_overflow_at_ = absl::InfinitePast();
};

}  // namespace harrow::agent
