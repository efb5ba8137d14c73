#pragma once

#include <absl/time/time.h>

#include <string>

#include "common/names.h"

namespace harrow::devices {

struct ToolReply {
  // Worth reading whatever the exit status: a tool that has lost one card still lists the others.
  std::string output;
  bool succeeded = false;
  // For messages: the command, how it ended, and the start of what it said.
  std::string account;
};

bool IsOnPath(const std::string& program);

// Runs a vendor's tool. Throws Unavailable if it cannot start, or if it is killed for running past `timeout`.
ToolReply RunTool(const Names& arguments, absl::Duration timeout);

}  // namespace harrow::devices
