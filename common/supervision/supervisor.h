#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "common/supervision/process_tree.h"
#include "common/supervision/stop_flag.h"

namespace harrow {

struct ProcessLimits {
  absl::Duration timeout;
  absl::Duration no_output_timeout = absl::InfiniteDuration();
  // For the whole tree. 0 for none.
  uint64_t memory_bytes = 0;
};

struct Exit {
  enum class Cause : std::uint8_t {
    kExited,
    kSignalled,
    kTimedOut,
    kFellSilent,
    kOverMemory,
    // Its host was running out of memory: because of it, or because of others too.
    kOverShare,
    kCrowdedOut,
    kStopped,
  };

  Cause cause = Cause::kExited;
  // The exit code or the signal.
  int code = 0;
  absl::Duration elapsed;
};

struct Supervision {
  ProcessLimits limits;
  // Between SIGTERM and SIGKILL.
  absl::Duration grace_period;
  LaunchOptions launch_options;
  const StopFlag& stop;
  ProcessTree::Recorder record;
  // Standard output and standard error, in the order in which they were written.
  std::function<void(std::string_view)> on_output;
  // Optional. Why the tree must give up its memory now, whatever its own limit.
  std::function<std::optional<Exit::Cause>()> check_memory;
};

// How long SIGKILL may take. Freeing a large model's memory takes seconds.
absl::Duration KillTimeout(absl::Duration grace_period);

// Runs a command in `tree` until it exits, passes a limit or is stopped. Afterwards, also after an exception, the tree
// holds only what cannot be killed.
Exit Supervise(ProcessSpec command, ProcessTree& tree, const Supervision& supervision);

}  // namespace harrow
