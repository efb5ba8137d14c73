#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <set>
#include <string>

#include "common/supervision/launch.h"

namespace harrow {

// One command and every process that comes of it, whatever session it moves to.
class ProcessTree {
 public:
  // Stores the text from which RecoverTree finds the tree after this process has died.
  using Recorder = std::function<void(const std::string&)>;

  ProcessTree() = default;
  ProcessTree(const ProcessTree&) = delete;
  ProcessTree& operator=(const ProcessTree&) = delete;
  virtual ~ProcessTree() = default;

  // Once. Nothing runs before `record` has returned. A `memory_limit_bytes` of 0 is none.
  virtual void Start(const Launch& launch, uint64_t memory_limit_bytes, const Recorder& record) = 0;

  // Readable once the command's own process has ended. WaitStatus then says how, as waitpid(2) would.
  virtual const File& ending() const = 0;
  virtual int WaitStatus() = 0;

  virtual std::set<pid_t> Members() const = 0;
  virtual bool IsEmpty() const = 0;

  // By default it measures the members, so it must be asked often.
  virtual bool HasExceededMemory(uint64_t limit_bytes) const { return HoldsMoreThan(limit_bytes); }
  bool HoldsMoreThan(uint64_t limit_bytes) const;
  // A page that several members share counts once.
  uint64_t HeldBytes() const;
  // Of the members, and the children that they have waited for.
  absl::Duration CpuTime() const;

  void Signal(int signal) const;

  // Kills until nothing is left, or gives up after `timeout` on a process that is stuck in the kernel.
  void Kill(absl::Duration timeout) const;

 protected:
  virtual void KillOnce() const { Signal(SIGKILL); }
};

}  // namespace harrow
