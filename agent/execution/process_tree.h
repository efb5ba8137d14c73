#pragma once

#include <sys/types.h>

#include <map>

#include "common/process.h"

namespace harrow::agent {

// The processes of one attempt: those in its session, and those that were seen to descend from them.
// One that leaves the session and loses its parent before it is seen gets away.
class ProcessTree {
 public:
  ProcessTree() = default;
  explicit ProcessTree(pid_t leader) : leader_(leader), leader_process_(OpenProcess(leader)) {}

  // Readable once the leader has ended. Closed if it could not be opened.
  const File& leader() const { return leader_process_; }

  void Signal(int signal);

  // Whether anything but the leader is left and has not ended.
  bool HasFollowers();

  // Signals until nothing is left. It gives up on a process that is stuck in the kernel.
  void Kill();

 private:
  void Survey(bool with_leader);

  pid_t leader_ = 0;
  // Descriptors, so that no signal can reach a stranger that got a member's id.
  File leader_process_;
  std::map<pid_t, File> followers_;
};

// Ends what is left of an attempt that an earlier agent process started in `directory`.
void KillLeftovers(const ProcessIdentity& leader, const fs::path& directory);

}  // namespace harrow::agent
