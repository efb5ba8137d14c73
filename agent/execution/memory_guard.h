#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "common/base/files.h"
#include "common/supervision/process_tree.h"
#include "common/supervision/supervisor.h"

namespace harrow::agent {

// Kubernetes has the kernel kill every process of a container when it kills one for want of memory. There the agent
// must end the largest task before the kernel does. Any thread may call.
class MemoryGuard {
 public:
  // `root` is where `sys` is.
  explicit MemoryGuard(const fs::path& root);

  bool is_needed() const { return is_needed_; }

  // Why the tree must end, if memory is short and it is the largest. Only one at a time must, until it has left.
  std::optional<Exit::Cause> Check(const ProcessTree& tree);

  // These two enclose each attempt's processes.
  void Enter(const ProcessTree& tree);
  void Leave(const ProcessTree& tree);

 private:
  fs::path cgroup_;
  bool is_needed_;
  std::mutex mutex_;
  // Guarded by mutex_. A size is absent until it has been measured during this shortage.
  std::map<const ProcessTree*, std::optional<uint64_t>> sizes_;
  const ProcessTree* victim_ = nullptr;
};

}  // namespace harrow::agent
