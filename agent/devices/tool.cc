#include "agent/devices/tool.h"

#include "common/base/error.h"

namespace harrow::devices {

bool IsOnPath(const std::string& program) { return HasProgram(program); }

ToolReply RunTool(const Names& arguments, absl::Duration timeout) {
  ToolCall call = {.arguments = arguments, .timeout = timeout};
  // With this mask xpu-smi might number the cards differently. The tool has no use for the join token.
  call.environment.erase("ZE_AFFINITY_MASK");
  call.environment.erase("HARROW_JOIN_TOKEN");
  ToolReply reply = CallTool(std::move(call));
  if (reply.was_cut_short) throw DeadlineExceeded("{} (--tool-timeout)", reply.account);
  return reply;
}

}  // namespace harrow::devices
