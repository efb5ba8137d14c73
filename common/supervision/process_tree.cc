#include "common/supervision/process_tree.h"

#include <absl/strings/numbers.h>
#include <absl/time/clock.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "common/base/text.h"
#include "common/base/times.h"
#include "common/supervision/kernel_files.h"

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

// The name in brackets may hold anything. After it come the state, ten other fields, and four times.
uint64_t CpuTicks(pid_t pid) {
  constexpr size_t kFirstTime = 12;
  const std::string stat = ReadKernelFile(fmt::format("/proc/{}/stat", pid));
  const auto fields = Split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  uint64_t sum = 0;
  for (size_t i = kFirstTime; i < std::min(kFirstTime + 4, fields.size()); ++i) {
    if (uint64_t ticks = 0; absl::SimpleAtoi(std::string(fields[i]), &ticks)) sum += ticks;
  }
  return sum;
}

}  // namespace

bool ProcessTree::HoldsMoreThan(uint64_t limit_bytes) const {
  uint64_t resident_kib = 0;
  for (const pid_t pid : Members()) resident_kib += ResidentKib(pid);
  return resident_kib << 10 > limit_bytes && HeldBytes() > limit_bytes;
}

uint64_t ProcessTree::HeldBytes() const {
  uint64_t kib = 0;
  for (const pid_t pid : Members()) kib += ProportionalKib(pid);
  return kib << 10;
}

absl::Duration ProcessTree::CpuTime() const {
  uint64_t ticks = 0;
  for (const pid_t pid : Members()) ticks += CpuTicks(pid);
  return absl::Seconds(ticks) / sysconf(_SC_CLK_TCK);
}

void ProcessTree::Signal(int signal) const {
  std::map<pid_t, File> processes;
  for (const pid_t pid : Members()) processes[pid] = OpenProcess(pid);
  if (processes.empty()) return;
  // Listed again once the descriptors are open, so that no signal reaches another process that got a member's id.
  for (const pid_t pid : Members()) {
    if (const auto found = processes.find(pid); found != processes.end()) SignalProcess(found->second, signal);
  }
}

void ProcessTree::Kill(absl::Duration timeout) const {
  const absl::Time deadline = SteadyNow() + timeout;
  for (absl::Duration pause = absl::Milliseconds(1); !IsEmpty() && SteadyNow() < deadline;
       pause = std::min(2 * pause, absl::Milliseconds(100))) {
    KillOnce();
    absl::SleepFor(pause);
  }
}

}  // namespace harrow
