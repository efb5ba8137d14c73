#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <string>
#include <vector>

#include "common/base/process.h"
#include "common/supervision/sandbox.h"

namespace harrow {

struct Account {
  std::string name;
  std::string home;
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;

  // InvalidInput if the host has no such user.
  static Account Named(const std::string& name);
};

// What a command gives up, before it runs its first instruction.
struct LaunchOptions {
  // Null for this process's own.
  const Account* account = nullptr;
  // The kernel kills it first when the host runs out of memory.
  bool is_first_oom_victim = false;
  // Null for none.
  const Sandbox* sandbox = nullptr;
};

// Starts a command as Spawn does, with the steps that posix_spawn(3) lacks. All memory is allocated beforehand, so
// Start is safe in the forked child of a program with threads.
class Launch {
 public:
  enum class Step : std::uint8_t { kJoinCgroup, kSetUp, kConfine, kChangeUser, kEnterDirectory, kExecute };
  struct Result {
    pid_t pid = 0;
    // An errno, and where it arose. The child has then been reaped.
    int error = 0;
    Step step = Step::kSetUp;
  };

  Launch(ProcessSpec command, LaunchOptions options);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  // `cgroup` is an open cgroup.procs, or -1.
  Result Start(int cgroup) const noexcept;

  // For a forked child: closes every descriptor but `kept` and those that the command needs.
  void CloseDescriptorsExcept(int kept) const noexcept;

  // The process, or an exception: SpawnError if the program itself is at fault.
  pid_t Check(const Result& result) const;

  // For a short command that needs no supervision: starts it, and returns whether it exits with 0.
  bool Succeeds() const;

 private:
  // Returns only if it fails.
  Step BecomeCommand(int cgroup) const noexcept;

  ProcessSpec command_;
  LaunchOptions options_;
  Names variables_;
  std::vector<char*> argument_pointers_;
  std::vector<char*> variable_pointers_;
};

}  // namespace harrow
