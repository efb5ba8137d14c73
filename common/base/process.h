#pragma once

#include <absl/time/time.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <system_error>

#include "common/base/files.h"
#include "common/base/names.h"

namespace harrow {

struct ProcessSpec {
  // A program without a slash is looked up on this process's PATH.
  Names arguments;
  Values environment;
  fs::path directory = "/";
  // Descriptors. Standard input is /dev/null, and nothing else is inherited.
  int output = -1;
  int errors = -1;
};

class SpawnError : public std::system_error {
  using std::system_error::system_error;
};

// Starts a command as the leader of a new session, with default signal handling.
pid_t Spawn(const ProcessSpec& command);

Values CurrentEnvironment();

// The variable's value, or "" if it is not set.
std::string Variable(const char* name);

// A descriptor that becomes readable when the process ends, and is not fooled by a reused id. Closed if it is gone.
File OpenProcess(pid_t pid);

bool HasEnded(const File& process);
void SignalProcess(const File& process, int signal);

// Returns whether `file` became readable in time.
bool AwaitReadable(const File& file, absl::Duration timeout);

// Tells a process from any other that gets its id later, in this boot or another.
struct ProcessIdentity {
  pid_t pid = 0;
  std::string birth;

  static ProcessIdentity Of(pid_t pid);
  static std::optional<ProcessIdentity> Parse(std::string_view text);
  std::string ToString() const;
  // True until the process has been reaped.
  bool Exists() const;
};

// 0 if the process is gone.
pid_t ParentOf(pid_t pid);

// The usual 1,024 descriptors are too few for an agent of many slots, or a coordinator of many agents.
void RaiseOpenFileLimit();

// Blocks SIGINT and SIGTERM in this thread and those that it starts. Returns a descriptor that they make readable.
File CatchStopSignals();

// Makes `directory` if need be, private to its owner, and keeps other processes out of it until the result is closed.
File LockDataDirectory(const fs::path& directory);

// The process that holds that lock, if any does.
std::optional<pid_t> DataDirectoryOwner(const fs::path& directory);

}  // namespace harrow
