#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>

#include "common/base/process.h"

// Short calls of other programs, such as nvidia-smi, squeue or podman.
namespace harrow {

struct ToolCall {
  Names arguments;
  absl::Duration timeout;
  Values environment = CurrentEnvironment();
  // A descriptor that cuts the call short by becoming readable.
  int stop = -1;
};

struct ToolReply {
  // Worth reading whatever the exit status: a tool that has lost one card still lists the others.
  std::string output;
  bool succeeded = false;
  // For messages: the command, how it ended, and the start of what it said.
  std::string account;
  // It was killed, at the timeout or the stop.
  bool was_cut_short = false;
};

bool HasProgram(const std::string& name);

// Throws Unavailable if it cannot start.
ToolReply CallTool(ToolCall call);

}  // namespace harrow
