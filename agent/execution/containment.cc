#include "agent/execution/containment.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "common/base/digest.h"
#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/supervision/cgroup_tree.h"
#include "common/supervision/keeper_tree.h"
#include "common/supervision/kernel_files.h"

namespace harrow::agent {
namespace {

// Empty if no cgroup v2 hierarchy that holds this process is mounted.
fs::path FindOwnCgroup() {
  const std::string memberships = ReadKernelFile("/proc/self/cgroup");
  fs::path own;
  for (const std::string_view line : Split(memberships, '\n')) {
    if (line.starts_with("0::")) own = line.substr(3);
  }
  const std::string mounts = ReadKernelFile("/proc/self/mountinfo");
  for (const std::string_view line : Split(mounts, '\n')) {
    if (line.find(" - cgroup2 ") == std::string_view::npos) continue;
    // The fourth field is the part of the hierarchy that is mounted, and the fifth says where.
    const auto fields = Split(line, ' ');
    const fs::path within = own.lexically_relative(fields.at(3));
    if (!within.empty() && *within.begin() != "..") return (fields.at(4) / within).lexically_normal();
  }
  return {};
}

// Containers may share a cgroup, and have different folders at one path.
std::string FingerprintOf(const fs::path& folder) {
  struct stat status = {};
  if (stat(folder.c_str(), &status) != 0) ThrowErrno("examine", folder);
  return Digest(fmt::format("{} {} {}", folder.string(), status.st_dev, status.st_ino)).substr(0, 16);
}

bool ListsMemory(const fs::path& controllers) {
  const std::string names = ReadKernelFile(controllers);
  return std::ranges::count(Split(Trimmed(names), ' '), "memory") > 0;
}

}  // namespace

Containment::Containment(Kind kind, const fs::path& data)
    : name_prefix_(fmt::format("{}{}-", CgroupTree::kNamePrefix, FingerprintOf(data))) {
  if (kind == Kind::kSubreaper) return;
  obstacle_ = TryCgroups();
  if (obstacle_.empty()) {
    DelegateMemoryController();
    log::Info("attempts get cgroups in {}", own_cgroup_.string());
  } else if (kind == Kind::kAuto) {
    log::Info("attempts get a subreaper and no cgroup: {}", obstacle_);
  } else {
    throw InvalidInput("--containment cgroup: {}; give the agent's systemd unit Delegate=yes, or use subreaper",
                       obstacle_);
  }
}

Containment::~Containment() {
  for (const fs::path& spare : spares_) rmdir(spare.c_str());
  if (leaf_cgroup_.empty()) return;
  WriteCgroupFile(own_cgroup_ / "cgroup.subtree_control", "-memory");
  ReturnToOwnCgroup();
}

std::string Containment::TryCgroups() {
  const fs::path own = FindOwnCgroup();
  if (own.empty()) return "cgroup v2 is not mounted";
  const fs::path trial = own / (name_prefix_ + "trial");
  if (access((own / "cgroup.procs").c_str(), W_OK) != 0 || (mkdir(trial.c_str(), 0755) != 0 && errno != EEXIST)) {
    return fmt::format("cannot write to {} ({})", own.string(), std::strerror(errno));
  }
  const bool can_kill = access((trial / "cgroup.kill").c_str(), W_OK) == 0;
  const bool can_hold_processes = Trimmed(ReadKernelFile(trial / "cgroup.type")) == "domain";
  rmdir(trial.c_str());
  if (!can_kill) return "this kernel has no cgroup.kill, which came with Linux 5.14";
  if (!can_hold_processes) return fmt::format("{} is a threaded cgroup", own.string());
  own_cgroup_ = own;
  return "";
}

// A cgroup can delegate a controller only while it holds no process. So the agent moves to a leaf, if it is alone.
void Containment::DelegateMemoryController() {
  const fs::path subtree_control = own_cgroup_ / "cgroup.subtree_control";
  if (!ListsMemory(own_cgroup_ / "cgroup.controllers") || ListsMemory(subtree_control)) return;
  if (Trimmed(ReadKernelFile(own_cgroup_ / "cgroup.procs")) != std::to_string(getpid())) return;
  leaf_cgroup_ = own_cgroup_ / "agent";
  if (mkdir(leaf_cgroup_.c_str(), 0755) != 0) {
    leaf_cgroup_.clear();
  } else if (!WriteCgroupFile(leaf_cgroup_ / "cgroup.procs", "0") || !WriteCgroupFile(subtree_control, "+memory")) {
    ReturnToOwnCgroup();
  }
}

void Containment::ReturnToOwnCgroup() {
  WriteCgroupFile(own_cgroup_ / "cgroup.procs", "0");
  rmdir(leaf_cgroup_.c_str());
  leaf_cgroup_.clear();
}

std::unique_ptr<ProcessTree> Containment::NewTree(bool has_memory_limit) {
  if (own_cgroup_.empty()) return std::make_unique<KeeperTree>();
  // Not named after its attempt: it outlives that as a spare, and a restored coordinator can send an attempt again.
  fs::path folder = own_cgroup_ / (name_prefix_ + RandomHex(16));
  if (has_memory_limit) return std::make_unique<CgroupTree>(folder);
  if (const std::lock_guard lock(mutex_); !spares_.empty()) {
    folder = std::move(spares_.back());
    spares_.pop_back();
  }
  return std::make_unique<CgroupTree>(folder, [this](const fs::path& spare) {
    const std::lock_guard lock(mutex_);
    spares_.push_back(spare);
  });
}

std::vector<std::unique_ptr<ProcessTree>> Containment::ExistingTrees() const {
  std::vector<std::unique_ptr<ProcessTree>> trees;
  if (own_cgroup_.empty()) return trees;
  for (const fs::directory_entry& entry : fs::directory_iterator(own_cgroup_)) {
    if (entry.path().filename().string().starts_with(name_prefix_)) {
      trees.push_back(std::make_unique<CgroupTree>(entry.path()));
    }
  }
  return trees;
}

}  // namespace harrow::agent
