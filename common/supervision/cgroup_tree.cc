#include "common/supervision/cgroup_tree.h"

#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <vector>

#include "common/base/text.h"
#include "common/supervision/kernel_files.h"

namespace harrow {
namespace {

// A task may have made cgroups within its own. The innermost come first.
std::vector<fs::path> CgroupsFrom(const fs::path& folder) {
  std::vector<fs::path> cgroups = {folder};
  std::error_code gone;
  for (fs::recursive_directory_iterator it(folder, gone), end; it != end; it.increment(gone)) {
    if (it->is_directory(gone)) cgroups.push_back(it->path());
  }
  return {cgroups.rbegin(), cgroups.rend()};
}

}  // namespace

bool CgroupTree::IsOurs(const fs::path& folder) {
  return folder.is_absolute() && folder.filename().string().starts_with(kNamePrefix);
}

CgroupTree::~CgroupTree() {
  if (leader_id_ != 0) waitpid(leader_id_, nullptr, WNOHANG);
  if (recycle_ && IsReusable()) {
    recycle_(folder_);
    return;
  }
  if (rmdir(folder_.c_str()) == 0 || errno != EBUSY) return;
  for (const fs::path& cgroup : CgroupsFrom(folder_)) rmdir(cgroup.c_str());
}

bool CgroupTree::IsReusable() const {
  // A folder has two links, and one for each folder in it.
  struct stat status = {};
  return !kernel_limits_memory_ && IsEmpty() && last_events_ == "populated 0\nfrozen 0\n" &&
         stat(folder_.c_str(), &status) == 0 && status.st_nlink == 2;
}

void CgroupTree::Start(const Launch& launch, uint64_t memory_limit_bytes, const Recorder& record) {
  record(folder_);
  if (mkdir(folder_.c_str(), 0755) != 0 && errno != EEXIST) ThrowErrno("make the cgroup", folder_);
  if (memory_limit_bytes > 0 && WriteCgroupFile(folder_ / "memory.max", std::to_string(memory_limit_bytes))) {
    kernel_limits_memory_ = true;
    WriteCgroupFile(folder_ / "memory.swap.max", "0");
    WriteCgroupFile(folder_ / "memory.oom.group", "1");
  }
  leader_id_ = launch.Check(launch.Start(File::Open(folder_ / "cgroup.procs", O_WRONLY).descriptor()));
  leader_ = OpenProcess(leader_id_);
  if (!leader_) ThrowErrno("watch", "the new process");
}

int CgroupTree::WaitStatus() {
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(leader_id_, &status, 0)) < 0) ThrowErrno("wait for", "the process");
  leader_id_ = 0;
  return status;
}

std::set<pid_t> CgroupTree::Members() const {
  std::set<pid_t> members;
  for (const fs::path& cgroup : CgroupsFrom(folder_)) {
    const std::string listing = ReadKernelFile(cgroup / "cgroup.procs");
    for (const std::string_view line : Split(listing, '\n')) {
      if (pid_t pid = 0; absl::SimpleAtoi(std::string(line), &pid) && pid > 0) members.insert(pid);
    }
  }
  return members;
}

bool CgroupTree::IsEmpty() const {
  if (!last_events_.empty()) return true;
  std::string events = ReadKernelFile(folder_ / "cgroup.events");
  // The leader leaves its cgroup a moment before it can be reaped.
  if (NumberAfter("populated ", events) != 0 || (leader_ && !HasEnded(leader_))) return false;
  if (leader_) last_events_ = std::move(events);
  return true;
}

bool CgroupTree::HasExceededMemory(uint64_t limit_bytes) const {
  if (!kernel_limits_memory_) return HoldsMoreThan(limit_bytes);
  const std::string events = ReadKernelFile(folder_ / "memory.events");
  // A kill alone may be for the host's want of memory.
  return NumberAfter("oom ", events) > 0 && NumberAfter("oom_kill ", events) > 0;
}

void CgroupTree::KillOnce() const {
  WriteCgroupFile(folder_ / "cgroup.kill", "1");
  if (leader_) SignalProcess(leader_, SIGKILL);
}

}  // namespace harrow
