#include "agent/devices/tool.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "common/error.h"
#include "common/process.h"
#include "common/text.h"

namespace harrow::devices {
namespace {

// Unlike a pipe it needs no reader, and its fixed size stops a tool that prints without end.
File MakeCapture() {
  constexpr off_t kMaxBytes = off_t{4} << 20;
  File capture(memfd_create("tool-output", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!capture || ftruncate(capture.descriptor(), kMaxBytes) != 0) ThrowErrno("make", "a file in memory");
  fcntl(capture.descriptor(), F_ADD_SEALS, F_SEAL_GROW);
  return capture;
}

std::string Captured(const File& capture) {
  return ValidUtf8(capture.ReadAt(0, lseek(capture.descriptor(), 0, SEEK_CUR)));
}

// The wait status, or nothing if time ran out. Either way, the tool's process group is killed.
std::optional<int> AwaitTool(pid_t pid, absl::Duration timeout) {
  const File process = OpenProcess(pid);
  const bool ended = AwaitReadable(process, timeout);
  // Until it is reaped, the id is still our child's.
  kill(-pid, SIGKILL);
  // A process that is stuck in the driver outlives even SIGKILL, and is left behind.
  AwaitReadable(process, absl::Seconds(1));
  int status = 0;
  if (waitpid(pid, &status, WNOHANG) != pid || !ended) return std::nullopt;
  return status;
}

}  // namespace

bool IsOnPath(const std::string& program) {
  const std::string path = Variable("PATH");
  return std::ranges::any_of(Split(path, ':'), [&](std::string_view folder) {
    return access((fs::path(folder) / program).c_str(), X_OK) == 0;
  });
}

ToolReply RunTool(const Names& arguments, absl::Duration timeout) {
  const File output = MakeCapture();
  const File errors = MakeCapture();
  Values environment = CurrentEnvironment();
  // With this mask xpu-smi might number the cards differently. The tool has no use for the join token.
  environment.erase("ZE_AFFINITY_MASK");
  environment.erase("HARROW_JOIN_TOKEN");
  std::optional<int> status;
  try {
    status = AwaitTool(Spawn({.arguments = arguments,
                              .environment = environment,
                              .directory = ".",
                              .output = output.descriptor(),
                              .errors = errors.descriptor()}),
                       timeout);
  } catch (const SpawnError& error) {
    throw Unavailable("{}", error.what());
  }
  const std::string command = Shortened(fmt::format("{}", fmt::join(arguments, " ")), 32);
  if (!status) {
    throw Unavailable("`{}` did not finish in {} (--tool-timeout)", command, absl::FormatDuration(timeout));
  }
  ToolReply reply = {.output = Captured(output), .succeeded = *status == 0};
  const std::string ending = WIFEXITED(*status) ? fmt::format("exited with {}", WEXITSTATUS(*status))
                                                : fmt::format("died of signal {}", WTERMSIG(*status));
  const std::string said = Shortened(Trimmed(Printable(Captured(errors) + reply.output)), 300);
  reply.account = fmt::format("`{}` {} and said {}", command, ending, said.empty() ? "nothing" : "'" + said + "'");
  return reply;
}

}  // namespace harrow::devices
