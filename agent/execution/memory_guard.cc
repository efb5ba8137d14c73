#include "agent/execution/memory_guard.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <string>

#include "common/base/text.h"
#include "common/supervision/kernel_files.h"

namespace harrow::agent {
namespace {

struct Memory {
  uint64_t total = 0;
  uint64_t left = 0;

  bool IsShort() const {
    // More than a task can take between two checks.
    constexpr uint64_t kMaxMargin = uint64_t{8} << 30;
    return left < std::min(total / 10, kMaxMargin);
  }
};

Memory MemoryOf(const fs::path& cgroup) {
  const std::string host = ReadKernelFile("/proc/meminfo");
  const std::string statistics = ReadKernelFile(cgroup / "memory.stat");
  const uint64_t used = NumberAfter("anon ", statistics) + NumberAfter("shmem ", statistics);
  uint64_t total = NumberAfter("MemTotal:", host) << 10;
  if (uint64_t limit = 0; absl::SimpleAtoi(ReadKernelFile(cgroup / "memory.max"), &limit)) {
    total = std::min(total, limit);
  }
  return {total, std::min(total - std::min(total, used), NumberAfter("MemAvailable:", host) << 10)};
}

}  // namespace

// A container sees its own cgroup as the root.
MemoryGuard::MemoryGuard(const fs::path& root)
    : cgroup_(root / "sys/fs/cgroup"), is_needed_(Trimmed(ReadKernelFile(cgroup_ / "memory.oom.group")) == "1") {}

std::optional<Exit::Cause> MemoryGuard::Check(const ProcessTree& tree) {
  const Memory memory = MemoryOf(cgroup_);
  const std::optional<uint64_t> size = memory.IsShort() ? std::optional(tree.HeldBytes()) : std::nullopt;
  const std::lock_guard lock(mutex_);
  sizes_[&tree] = size;
  const auto is_no_larger = [&](const auto& other) { return other.second && other.second <= size; };
  if (!size || victim_ != nullptr || !std::ranges::all_of(sizes_, is_no_larger)) return std::nullopt;
  victim_ = &tree;
  return *size > memory.total / 4 * 3 ? Exit::Cause::kOverShare : Exit::Cause::kCrowdedOut;
}

void MemoryGuard::Enter(const ProcessTree& tree) {
  const std::lock_guard lock(mutex_);
  sizes_.try_emplace(&tree);
}

void MemoryGuard::Leave(const ProcessTree& tree) {
  const std::lock_guard lock(mutex_);
  sizes_.erase(&tree);
  if (victim_ == &tree) victim_ = nullptr;
}

}  // namespace harrow::agent
