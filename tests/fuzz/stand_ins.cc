#include "tests/fuzz/stand_ins.h"

#include <cstdlib>
#include <deque>

#include "agent/devices/tool.h"
#include "common/base/log.h"
#include "common/base/text.h"

namespace harrow {
namespace {

std::deque<std::string>& ToolReplies() {
  static std::deque<std::string> replies = {""};
  return replies;
}

}  // namespace

void fuzz::SetToolReplies(std::string_view replies) {
  ToolReplies().clear();
  for (const std::string_view reply : Split(replies, '\f')) ToolReplies().push_back(ValidUtf8(reply));
}

fuzz::Scratch::Scratch() {
  std::string name = fs::temp_directory_path() / "harrow-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) ThrowErrno("make", name);
  path_ = name;
}

bool devices::IsOnPath(const std::string& /*program*/) { return true; }

ToolReply devices::RunTool(const Names& /*arguments*/, absl::Duration /*timeout*/) {
  ToolReply reply = {.output = ToolReplies().front(), .succeeded = true, .account = "the tool answered"};
  if (ToolReplies().size() > 1) ToolReplies().pop_front();
  return reply;
}

void log::Write(Level /*level*/, std::string_view /*message*/) {}

}  // namespace harrow
