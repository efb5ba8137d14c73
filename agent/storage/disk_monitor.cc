#include "agent/storage/disk_monitor.h"

#include <sys/statvfs.h>

#include <algorithm>
#include <map>
#include <utility>

#include "common/base/log.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/base/times.h"

namespace harrow::agent {
namespace {

struct Room {
  uint64_t bytes = 0;
  uint64_t inodes = 0;
};

constexpr uint64_t kMinFreeInodes = 1000;
// With less than this, writes have been failing.
constexpr Room kNoRoom = {.bytes = uint64_t{1} << 20, .inodes = 10};
// A paused agent does not hear that a job has ended, so what the job used must not be safe for ever.
constexpr absl::Duration kActiveJobGracePeriod = absl::Minutes(1);

// Why the disk of `folder` has less than `wanted`, or "".
std::string Shortage(const fs::path& folder, Room wanted) {
  struct statvfs disk = {};
  if (statvfs(folder.c_str(), &disk) != 0) return "";
  const std::string lead = ValidUtf8(fmt::format("the disk of {} is full", folder.string()));
  // Some file systems count neither blocks nor inodes.
  if (const uint64_t free = disk.f_bavail * disk.f_frsize; disk.f_blocks > 0 && free < wanted.bytes) {
    return fmt::format("{}: {} free, under {}", lead, HumanSize(free), HumanSize(wanted.bytes));
  }
  if (disk.f_files > 0 && disk.f_favail < wanted.inodes) {
    return fmt::format("{}: {} inodes free, under {}", lead, disk.f_favail, wanted.inodes);
  }
  return "";
}

std::string ShortageOnEitherDisk(const StorageSettings& settings, Room wanted) {
  const std::string shortage = Shortage(settings.data, wanted);
  return shortage.empty() ? Shortage(settings.cache, wanted) : shortage;
}

Room WantedRoom(const StorageSettings& settings) {
  return {.bytes = settings.min_free_bytes, .inodes = settings.min_free_bytes > 0 ? kMinFreeInodes : 0};
}

}  // namespace

void DiskMonitor::Check() {
  const std::lock_guard lock(mutex_);
  const std::string overflow = ShortageOnEitherDisk(settings_, kNoRoom);
  std::string shortage = ShortageOnEitherDisk(settings_, WantedRoom(settings_));
  if (!shortage.empty()) {
    MakeRoom();
    shortage = ShortageOnEitherDisk(settings_, WantedRoom(settings_));
  }
  if (!overflow.empty()) {
    last_overflow_ = shortage.empty() ? overflow : shortage;
    last_overflow_at_ = SteadyNow();
  }
  if (std::exchange(shortage_, shortage).empty() == shortage.empty()) return;
  if (!shortage.empty()) {
    log::Warning("taking no work: {} (--min-free)", shortage);
  } else {
    log::Info("the disk has room again");
  }
  on_change_(shortage);
}

std::string DiskMonitor::ShortageSince(absl::Time start) {
  const std::lock_guard lock(mutex_);
  return last_overflow_at_ >= start ? last_overflow_ : shortage_;
}

// What is least likely to be needed again goes first.
void DiskMonitor::MakeRoom() try {
  const auto is_short = [&] { return !Shortage(settings_.data, WantedRoom(settings_)).empty(); };
  host_cache_.EvictWhile(is_short, absl::InfiniteDuration());
  if (settings_.is_cache_ours) EvictFromOwnCache();
  host_cache_.EvictWhile(is_short, kActiveJobGracePeriod);
} catch (const std::exception& failure) {
  if (shortage_.empty()) log::Warning("cannot make room: {}", failure.what());
}

// Whole entries, since half of a tool's cache may be worse than none.
void DiskMonitor::EvictFromOwnCache() {
  const std::unique_lock unused(cache_in_use_, std::try_to_lock);
  if (!unused) return;
  std::multimap<fs::file_time_type, fs::path> oldest_first;
  for (const fs::directory_entry& entry : fs::directory_iterator(settings_.cache)) {
    std::error_code dangling;
    oldest_first.emplace(entry.last_write_time(dangling), entry.path());
  }
  for (const auto& [time, path] : oldest_first) {
    if (Shortage(settings_.cache, WantedRoom(settings_)).empty()) return;
    if (RemoveTree(path)) log::Info("evicted {} from the cache", Quoted(path.filename().string()));
  }
}

}  // namespace harrow::agent
