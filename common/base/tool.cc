#include "common/base/tool.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/times.h"

namespace harrow {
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

// The wait status, or nothing if it was cut short. Either way, the tool's process group is killed.
std::optional<int> AwaitTool(pid_t pid, const ToolCall& call) {
  const File process = OpenProcess(pid);
  std::array<pollfd, 2> watched = {{{process.descriptor(), POLLIN, 0}, {call.stop, POLLIN, 0}}};
  const absl::Time deadline = SteadyNow() + call.timeout;
  for (int ready = 0; ready <= 0 && SteadyNow() < deadline;) {
    const timespec wait = absl::ToTimespec(std::max(deadline - SteadyNow(), absl::ZeroDuration()));
    ready = ppoll(watched.data(), watched.size(), &wait, nullptr);
  }
  const bool ended = watched[0].revents != 0;
  // Until it is reaped, the id is still our child's.
  kill(-pid, SIGKILL);
  // A process that is stuck in the driver outlives even SIGKILL, and is left behind.
  AwaitReadable(process, absl::Seconds(1));
  int status = 0;
  if (waitpid(pid, &status, WNOHANG) != pid || !ended) return std::nullopt;
  return status;
}

}  // namespace

bool HasProgram(const std::string& name) {
  const std::string path = Variable("PATH");
  return std::ranges::any_of(
      Split(path, ':'), [&](std::string_view folder) { return access((fs::path(folder) / name).c_str(), X_OK) == 0; });
}

ToolReply CallTool(ToolCall call) {
  const File output = MakeCapture();
  const File errors = MakeCapture();
  std::optional<int> status;
  try {
    status = AwaitTool(Spawn({.arguments = call.arguments,
                              .environment = std::move(call.environment),
                              .directory = ".",
                              .output = output.descriptor(),
                              .errors = errors.descriptor()}),
                       call);
  } catch (const SpawnError& error) {
    throw Unavailable("{}", error.what());
  }
  const std::string command = Shortened(fmt::format("{}", fmt::join(call.arguments, " ")), 32);
  if (!status) {
    return {.account = fmt::format("`{}` did not finish in {}", command, absl::FormatDuration(call.timeout)),
            .was_cut_short = true};
  }
  ToolReply reply = {.output = Captured(output), .succeeded = *status == 0};
  const std::string ending = WIFEXITED(*status) ? fmt::format("exited with {}", WEXITSTATUS(*status))
                                                : fmt::format("died of signal {}", WTERMSIG(*status));
  const std::string said = Shortened(Trimmed(Printable(Captured(errors) + reply.output)), 300);
  reply.account = fmt::format("`{}` {} and said {}", command, ending, said.empty() ? "nothing" : "'" + said + "'");
  return reply;
}

}  // namespace harrow
