#include "common/supervision/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/base/times.h"

namespace harrow {
namespace {

constexpr absl::Duration kMemoryCheckInterval = absl::Milliseconds(200);
// A supervisor wakes this often, so that it can tell when it was itself held up for longer than kStall.
constexpr absl::Duration kPulse = absl::Milliseconds(250);
constexpr absl::Duration kStall = absl::Seconds(1);

class Supervisor {
 public:
  Supervisor(ProcessTree& tree, const Supervision& supervision)
      : tree_(tree), supervision_(supervision), limits_(supervision.limits) {}

  Exit Run(ProcessSpec command) {
    Start(std::move(command));
    const absl::Time start = last_output_ = SteadyNow();
    const Exit::Cause cause = AwaitEnd(start + limits_.timeout);
    Exit exit = cause == Exit::Cause::kExited ? ExitOfLeader() : Exit{.cause = cause};
    exit.elapsed = SteadyNow() - start;
    // With a grace period it could go on to exhaust the host.
    const bool is_too_large = exit.cause == Exit::Cause::kOverMemory || exit.cause == Exit::Cause::kOverShare ||
                              exit.cause == Exit::Cause::kCrowdedOut;
    if (is_too_large || !Terminate()) tree_.Kill(KillTimeout(supervision_.grace_period));
    // Bounded, because a process that cannot be killed may still be writing.
    for (int reads = 0; reads < 64 && output_ && AwaitReadable(output_, absl::ZeroDuration()); ++reads) PassOutputOn();
    return exit;
  }

 private:
  void Start(ProcessSpec command) {
    std::array<int, 2> ends = {};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) ThrowErrno("create", "a pipe");
    output_ = File(ends[0]);
    const File input(ends[1]);
    command.output = command.errors = input.descriptor();
    tree_.Start(Launch(std::move(command), supervision_.launch_options), limits_.memory_bytes, supervision_.record);
  }

  Exit::Cause AwaitEnd(absl::Time deadline) {
    const bool watches_memory = limits_.memory_bytes > 0 || supervision_.check_memory;
    absl::Time now = SteadyNow();
    absl::Time memory_check = watches_memory ? now + kMemoryCheckInterval : absl::InfiniteFuture();
    while (true) {
      const absl::Time wake =
          std::min({deadline, last_output_ + limits_.no_output_timeout, memory_check, now + kPulse});
      const auto [has_exited, is_stopped] =
          Poll(wake - SteadyNow(), tree_.ending().descriptor(), supervision_.stop.descriptor());
      if (has_exited) return Exit::Cause::kExited;
      if (is_stopped) return Exit::Cause::kStopped;
      const absl::Time before = std::exchange(now, SteadyNow());
      // Meanwhile the command may have been frozen too, or blocked on its output.
      if (now - before > kStall) {
        deadline += now - before;
        last_output_ = now;
      }
      if (now >= deadline) return Exit::Cause::kTimedOut;
      if (now >= last_output_ + limits_.no_output_timeout) return Exit::Cause::kFellSilent;
      if (now >= memory_check) {
        if (const std::optional<Exit::Cause> excess = CheckMemory()) return *excess;
        // The time that measuring takes is no stall.
        now = SteadyNow();
        memory_check = now + kMemoryCheckInterval;
      }
    }
  }

  std::optional<Exit::Cause> CheckMemory() const {
    if (limits_.memory_bytes > 0 && tree_.HasExceededMemory(limits_.memory_bytes)) return Exit::Cause::kOverMemory;
    return supervision_.check_memory ? supervision_.check_memory() : std::nullopt;
  }

  Exit ExitOfLeader() {
    const int status = tree_.WaitStatus();
    if (status != 0 && limits_.memory_bytes > 0 && tree_.HasExceededMemory(limits_.memory_bytes)) {
      return {.cause = Exit::Cause::kOverMemory};
    }
    if (WIFEXITED(status)) return {.code = WEXITSTATUS(status)};
    return {.cause = Exit::Cause::kSignalled, .code = WTERMSIG(status)};
  }

  // Returns whether SIGTERM was enough. Output keeps flowing, or a process that prints as it exits would block.
  bool Terminate() {
    if (tree_.IsEmpty()) return true;
    tree_.Signal(SIGTERM);
    const absl::Time deadline = SteadyNow() + supervision_.grace_period;
    for (absl::Duration pause = absl::Microseconds(100); !tree_.IsEmpty();
         pause = std::min(2 * pause, absl::Milliseconds(20))) {
      if (SteadyNow() >= deadline) return false;
      Poll(pause, -1, -1);
    }
    return true;
  }

  // Waits for output or for either descriptor, and says which of the two is readable.
  std::pair<bool, bool> Poll(absl::Duration timeout, int first, int second) {
    std::array<pollfd, 3> watched = {{{first, POLLIN, 0}, {second, POLLIN, 0}, {output_.descriptor(), POLLIN, 0}}};
    const timespec wait = absl::ToTimespec(std::clamp(timeout, absl::ZeroDuration(), absl::Minutes(1)));
    ppoll(watched.data(), watched.size(), &wait, nullptr);
    if (watched[2].revents != 0) PassOutputOn();
    return {watched[0].revents != 0, watched[1].revents != 0};
  }

  void PassOutputOn() {
    const std::string chunk = output_.Read();
    if (chunk.empty()) {
      output_ = File();
    } else {
      supervision_.on_output(chunk);
      last_output_ = SteadyNow();
    }
  }

  ProcessTree& tree_;
  const Supervision& supervision_;
  const ProcessLimits& limits_;
  File output_;
  absl::Time last_output_;
};

}  // namespace

absl::Duration KillTimeout(absl::Duration grace_period) { return std::max(3 * grace_period, absl::Seconds(5)); }

Exit Supervise(ProcessSpec command, ProcessTree& tree, const Supervision& supervision) {
  try {
    return Supervisor(tree, supervision).Run(std::move(command));
  } catch (...) {
    tree.Kill(KillTimeout(supervision.grace_period));
    throw;
  }
}

}  // namespace harrow
