#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <functional>
#include <string_view>

#include "agent/execution/stop_flag.h"
#include "common/process.h"

namespace harrow::agent {

struct Exit {
  enum class Cause : std::uint8_t { kExited, kSignalled, kTimedOut, kStopped };

  Cause cause = Cause::kExited;
  // The exit code or the signal.
  int code = 0;
  absl::Duration elapsed;
};

struct Supervision {
  absl::Duration timeout;
  // Between SIGTERM and SIGKILL.
  absl::Duration grace_period;
  const StopFlag& stop;
  std::function<void(pid_t)> on_start;
  // Standard output and standard error, in the order in which they were written.
  std::function<void(std::string_view)> on_output;
};

// Runs a command until it exits, times out or is stopped, and leaves none of its process tree behind.
Exit Supervise(ProcessSpec command, const Supervision& supervision);

}  // namespace harrow::agent
