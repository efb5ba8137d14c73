#include "agent/execution/process_tree.h"

#include <absl/strings/numbers.h>
#include <dirent.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <memory>
#include <utility>
#include <vector>

#include "common/times.h"

namespace harrow::agent {
namespace {

std::vector<pid_t> AllProcesses() {
  std::vector<pid_t> processes;
  // Not fs::directory_iterator: this runs once for every attempt, and that costs several times as much.
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir("/proc"), closedir);
  if (!directory) ThrowErrno("list", "/proc");
  while (const dirent* entry = readdir(directory.get())) {
    if (pid_t pid = 0; absl::SimpleAtoi(entry->d_name, &pid)) processes.push_back(pid);
  }
  return processes;
}

}  // namespace

void ProcessTree::Survey(bool with_leader) {
  const std::vector<pid_t> processes = AllProcesses();
  // Checked again once the descriptor is open, since the id could have changed hands in between.
  const auto adopt_if = [&](pid_t pid, const auto& belongs) {
    if (pid == leader_ || followers_.contains(pid) || !belongs()) return false;
    File process = OpenProcess(pid);
    return process && belongs() && !HasEnded(process) && followers_.emplace(pid, std::move(process)).second;
  };
  std::erase_if(followers_, [](const auto& follower) { return HasEnded(follower.second); });
  for (const pid_t pid : processes) adopt_if(pid, [&] { return getsid(pid) == leader_; });
  for (bool grew = with_leader || !followers_.empty(); std::exchange(grew, false);) {
    for (const pid_t pid : processes) {
      grew |= adopt_if(pid, [&] {
        const pid_t parent = ParentOf(pid);
        return parent == leader_ || followers_.contains(parent);
      });
    }
  }
}

void ProcessTree::Signal(int signal) {
  Survey(true);
  SignalProcess(leader_process_, signal);
  for (const auto& [pid, process] : followers_) SignalProcess(process, signal);
}

bool ProcessTree::HasFollowers() {
  Survey(false);
  return !followers_.empty();
}

void ProcessTree::Kill() {
  const absl::Time deadline = SteadyNow() + absl::Seconds(10);
  do {
    Signal(SIGKILL);
    for (const auto& [pid, process] : followers_) AwaitReadable(process, deadline - SteadyNow());
  } while (HasFollowers() && SteadyNow() < deadline);
}

void KillLeftovers(const ProcessIdentity& leader, const fs::path& directory) {
  if (ProcessTree tree(leader.pid); leader.Exists()) {
    tree.Kill();
    AwaitReadable(tree.leader(), absl::Seconds(10));
    return;
  }
  // The session's id may be someone else's by now, so a member must also be working in the attempt's directory.
  for (const pid_t pid : AllProcesses()) {
    if (getsid(pid) != leader.pid) continue;
    const File process = OpenProcess(pid);
    std::error_code gone;
    if (fs::read_symlink(fmt::format("/proc/{}/cwd", pid), gone).string().starts_with(directory.string())) {
      SignalProcess(process, SIGKILL);
    }
  }
}

}  // namespace harrow::agent
