#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "common/base/files.h"
#include "common/model/ids.h"
#include "common/supervision/stop_flag.h"

namespace harrow::agent {

// What a host makes once and uses many times: suites, inputs and environments. Each is a folder that counts as made
// only when a marker beside it says so. Past the size limit, the least recently used go first, but never one that an
// attempt has pinned or an active job has used. Any thread may call.
class HostCache {
 public:
  // Keeps the folder from being evicted.
  using Pin = std::shared_ptr<const fs::path>;
  // Fills an empty folder, and returns whether that worked.
  using Make = std::function<bool(const fs::path&)>;

  HostCache(fs::path directory, uint64_t limit_bytes);

  // Null if it is not there.
  Pin Find(const std::string& name, JobId job);

  // Makes it unless it is there. If another thread is at it, this one waits. Null if making it failed, or on `stop`.
  Pin FindOrMake(const std::string& name, JobId job, const StopFlag& stop, const Make& make);

  // The next FindOrMake makes it afresh.
  void Discard(const std::string& name);

  void SetActiveJobs(std::set<JobId> jobs);

  // Evicts for as long as `is_short`, also what an active job has not used for `grace_period`.
  void EvictWhile(const std::function<bool()>& is_short, absl::Duration grace_period);

 private:
  // Shared with the pins, which mark it as used when they let go.
  struct Folder {
    fs::path path;
    std::atomic<fs::file_time_type> last_used;
  };
  struct Item {
    std::shared_ptr<Folder> folder;
    uint64_t bytes = 0;
    std::set<JobId> jobs;
  };
  class Claim;

  fs::path MarkerOf(const std::string& name) const;
  Pin Use(const std::string& name, JobId job);
  uint64_t TotalBytes() const;
  // Returns whether anything could go.
  bool EvictOldest(std::unique_lock<std::mutex>& lock, absl::Duration grace_period);

  fs::path directory_;
  uint64_t limit_bytes_;

  std::mutex mutex_;
  std::condition_variable unclaimed_;
  // All guarded by mutex_. A name is claimed while its folder is being made or removed.
  std::map<std::string, Item> items_;
  std::set<std::string> claimed_;
  std::set<JobId> active_jobs_;
};

}  // namespace harrow::agent
