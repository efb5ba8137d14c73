#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "common/supervision/process_tree.h"

namespace harrow::agent {

// How this host keeps hold of each attempt's processes.
class Containment {
 public:
  enum class Kind : std::uint8_t { kAuto, kCgroup, kSubreaper };

  // `data` tells this agent's cgroups from those of another beside it. Throws if kCgroup cannot be had.
  Containment(Kind kind, const fs::path& data);
  Containment(const Containment&) = delete;
  Containment& operator=(const Containment&) = delete;
  ~Containment();

  // Why attempts get no cgroups. Empty if they do, or a subreaper was asked for.
  const std::string& obstacle() const { return obstacle_; }

  // Making a cgroup costs about as much as starting a process, so an attempt may get one that another has left. One
  // with a memory limit never does, since it would inherit the other's page cache and counts. The tree must not outlive
  // this.
  std::unique_ptr<ProcessTree> NewTree(bool has_memory_limit);

  // The cgroups that were made for this data directory, whether or not the spool still knows them.
  std::vector<std::unique_ptr<ProcessTree>> ExistingTrees() const;

 private:
  // Why cgroups cannot be used, or "".
  std::string TryCgroups();
  void DelegateMemoryController();
  void ReturnToOwnCgroup();

  std::string name_prefix_;
  std::string obstacle_;
  // The cgroup that the agent was started in. Empty with a subreaper.
  fs::path own_cgroup_;
  // Where the agent has moved within that, if it has.
  fs::path leaf_cgroup_;
  std::mutex mutex_;
  std::vector<fs::path> spares_;  // Guarded by mutex_.
};

}  // namespace harrow::agent
