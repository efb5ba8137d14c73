#pragma once

#include <absl/time/time.h>

#include <functional>
#include <mutex>
#include <shared_mutex>
#include <string>

#include "agent/settings.h"
#include "agent/storehouse.h"

namespace harrow::agent {

// Keeps room on the disks that attempts write to, and says when it cannot. Any thread may call.
class DiskWatch {
 public:
  // `on_change` is given the reason to pause, or "" when there is none any more.
  DiskWatch(const Settings& settings, Storehouse& storehouse, std::function<void(const std::string&)> on_change)
      : settings_(settings), storehouse_(storehouse), on_change_(std::move(on_change)) {}

  // Measures, and evicts what it must and may.
  void Check();

  // Why a write may have failed since `start`, or "": a disk was filled to the brim, or is short now.
  std::string ShortageSince(absl::Time start);

  // Nothing is evicted from the cache while an attempt holds this.
  std::shared_lock<std::shared_mutex> UseCache() { return std::shared_lock(cache_in_use_); }

 private:
  void MakeRoom();
  void EvictFromOwnCache();

  const Settings& settings_;
  Storehouse& storehouse_;
  std::function<void(const std::string&)> on_change_;
  std::shared_mutex cache_in_use_;

  std::mutex mutex_;
  // All guarded by mutex_.
  std::string shortage_;
  std::string last_overflow_;
  absl::Time last_overflow_at_ = absl::InfinitePast();
};

}  // namespace harrow::agent
