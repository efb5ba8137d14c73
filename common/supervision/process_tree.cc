#include "common/supervision/process_tree.h"

#include <absl/time/clock.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "common/base/text.h"
#include "common/base/times.h"
#include "common/supervision/cgroup_tree.h"
#include "common/supervision/keeper_tree.h"

namespace harrow {
namespace {

// Mapped files are left out of both measures, since the kernel can drop them.
uint64_t ResidentKib(pid_t pid) {
  const std::string status = ReadKernelFile(fmt::format("/proc/{}/status", pid));
  return NumberAfter("RssAnon:", status) + NumberAfter("RssShmem:", status) + NumberAfter("VmSwap:", status);
}

// Divides each page among the processes that share it, such as a data loader's workers. That takes much longer.
uint64_t ProportionalKib(pid_t pid) {
  const std::string sums = ReadKernelFile(fmt::format("/proc/{}/smaps_rollup", pid));
  if (sums.empty()) return ResidentKib(pid);
  return NumberAfter("Pss_Anon:", sums) + NumberAfter("Pss_Shmem:", sums) + NumberAfter("SwapPss:", sums);
}

}  // namespace

bool ProcessTree::HasExceededMemory(uint64_t limit_bytes) const {
  const std::set<pid_t> members = Members();
  const auto is_over_by = [&](const auto& measure) {
    uint64_t kib = 0;
    for (const pid_t pid : members) kib += measure(pid);
    return kib << 10 > limit_bytes;
  };
  return is_over_by(ResidentKib) && is_over_by(ProportionalKib);
}

void ProcessTree::Signal(int signal) const {
  std::map<pid_t, File> processes;
  for (const pid_t pid : Members()) processes[pid] = OpenProcess(pid);
  if (processes.empty()) return;
  // Listed again once the descriptors are open, so that no signal reaches a stranger that got a member's id.
  for (const pid_t pid : Members()) {
    if (const auto found = processes.find(pid); found != processes.end()) SignalProcess(found->second, signal);
  }
}

void ProcessTree::Kill(absl::Duration patience) const {
  const absl::Time deadline = SteadyNow() + patience;
  for (absl::Duration pause = absl::Milliseconds(1); !IsEmpty() && SteadyNow() < deadline;
       pause = std::min(2 * pause, absl::Milliseconds(100))) {
    KillOnce();
    absl::SleepFor(pause);
  }
}

std::unique_ptr<ProcessTree> RecoverTree(const std::string& record) {
  if (CgroupTree::IsOurs(record)) return std::make_unique<CgroupTree>(record);
  const std::optional<ProcessIdentity> keeper = ProcessIdentity::Parse(record);
  return keeper ? std::make_unique<KeeperTree>(*keeper) : nullptr;
}

std::string ReadKernelFile(const fs::path& path) {
  try {
    return ReadFileIfExists(path).value_or("");
  } catch (const std::system_error& error) {
    // These would make a full tree look empty.
    if (error.code() == std::errc::too_many_files_open || error.code() == std::errc::not_enough_memory) throw;
    return "";
  }
}

uint64_t NumberAfter(std::string_view label, std::string_view text) {
  uint64_t number = 0;
  for (const std::string_view line : Split(text, '\n')) {
    if (!line.starts_with(label)) continue;
    const std::string_view rest = Trimmed(line.substr(label.size()));
    std::from_chars(rest.data(), rest.data() + rest.size(), number);
  }
  return number;
}

}  // namespace harrow
