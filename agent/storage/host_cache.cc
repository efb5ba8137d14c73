#include "agent/storage/host_cache.h"

#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/log.h"

namespace harrow::agent {
namespace {

constexpr std::string_view kMarkerExtension = ".made";

}  // namespace

// Gives up the lock for slow work on one name, which no other thread touches meanwhile.
class HostCache::Claim {
 public:
  Claim(HostCache& cache, std::unique_lock<std::mutex>& lock, const std::string& name)
      : cache_(cache), lock_(lock), claim_(cache.claimed_.insert(name).first) {
    lock_.unlock();
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

  ~Claim() {
    lock_.lock();
    cache_.claimed_.erase(claim_);
    cache_.unclaimed_.notify_all();
  }

 private:
  HostCache& cache_;
  std::unique_lock<std::mutex>& lock_;
  std::set<std::string>::iterator claim_;
};

HostCache::HostCache(fs::path directory, uint64_t limit_bytes)
    : directory_(std::move(directory)), limit_bytes_(limit_bytes) {
  fs::create_directories(directory_);
  for (const fs::directory_entry& entry : fs::directory_iterator(directory_)) {
    if (!entry.is_directory()) continue;
    const std::string name = entry.path().filename();
    if (uint64_t bytes = 0; absl::SimpleAtoi(ReadFileIfExists(MarkerOf(name)).value_or(""), &bytes)) {
      items_[name] = {.folder = std::make_shared<Folder>(entry.path(), fs::last_write_time(MarkerOf(name))),
                      .bytes = bytes};
    } else {
      RemoveTree(entry.path());
    }
  }
}

HostCache::Pin HostCache::Find(const std::string& name, JobId job) {
  const std::lock_guard lock(mutex_);
  return Use(name, job);
}

HostCache::Pin HostCache::FindOrMake(const std::string& name, JobId job, const StopFlag& stop, const Make& make) {
  std::unique_lock lock(mutex_);
  while (claimed_.contains(name)) {
    if (stop.IsRaised()) return nullptr;
    unclaimed_.wait_for(lock, std::chrono::milliseconds(200));
  }
  if (Pin found = Use(name, job)) return found;

  const fs::path folder = directory_ / name;
  uint64_t bytes = 0;
  {
    const Claim claim(*this, lock, name);
    fs::remove(MarkerOf(name));
    RemoveTree(folder);
    fs::create_directories(folder);
    try {
      if (!make(folder)) {
        RemoveTree(folder);
        return nullptr;
      }
      // Before the marker, or a power cut could leave half an environment.
      bytes = SyncTree(folder);
      ReplaceFile(MarkerOf(name), std::to_string(bytes));
    } catch (...) {
      RemoveTree(folder);
      throw;
    }
  }
  items_[name] = {.folder = std::make_shared<Folder>(folder, fs::file_time_type::clock::now()), .bytes = bytes};
  Pin made = Use(name, job);
  while (TotalBytes() > limit_bytes_ && EvictOldest(lock, absl::InfiniteDuration())) {
  }
  return made;
}

void HostCache::Discard(const std::string& name) {
  const std::lock_guard lock(mutex_);
  items_.erase(name);
}

void HostCache::SetActiveJobs(std::set<JobId> jobs) {
  const std::lock_guard lock(mutex_);
  active_jobs_ = std::move(jobs);
}

void HostCache::EvictWhile(const std::function<bool()>& is_short, absl::Duration grace_period) {
  std::unique_lock lock(mutex_);
  while (is_short() && EvictOldest(lock, grace_period)) {
  }
}

fs::path HostCache::MarkerOf(const std::string& name) const { return (directory_ / name).concat(kMarkerExtension); }

HostCache::Pin HostCache::Use(const std::string& name, JobId job) {
  const auto found = items_.find(name);
  if (found == items_.end()) return nullptr;
  Item& item = found->second;
  // An admin who is short of space may have removed it.
  if (!fs::exists(item.folder->path)) {
    items_.erase(found);
    return nullptr;
  }
  if (item.jobs.insert(job).second) {
    std::erase_if(item.jobs, [&](JobId other) { return other != job && !active_jobs_.contains(other); });
    std::error_code ignored;
    fs::last_write_time(MarkerOf(name), fs::file_time_type::clock::now(), ignored);
  }
  return {&item.folder->path,
          [folder = item.folder](const fs::path*) { folder->last_used = fs::file_time_type::clock::now(); }};
}

uint64_t HostCache::TotalBytes() const {
  uint64_t total = 0;
  for (const auto& [name, item] : items_) total += item.bytes;
  return total;
}

bool HostCache::EvictOldest(std::unique_lock<std::mutex>& lock, absl::Duration grace_period) {
  const fs::file_time_type now = fs::file_time_type::clock::now();
  auto oldest = items_.end();
  for (auto it = items_.begin(); it != items_.end(); ++it) {
    const Item& item = it->second;
    if (item.folder.use_count() > 1) continue;
    const fs::file_time_type last_used = item.folder->last_used;
    const bool is_active = std::ranges::find_first_of(item.jobs, active_jobs_) != item.jobs.end() &&
                           absl::FromChrono(now - last_used) < grace_period;
    if (!is_active && (oldest == items_.end() || last_used < oldest->second.folder->last_used.load())) oldest = it;
  }
  if (oldest == items_.end()) return false;

  const auto evicted = items_.extract(oldest);
  const Claim claim(*this, lock, evicted.key());
  log::Info("evicting {} ({} MiB)", evicted.key(), evicted.mapped().bytes >> 20);
  fs::remove(MarkerOf(evicted.key()));
  RemoveTree(evicted.mapped().folder->path);
  return true;
}

}  // namespace harrow::agent
