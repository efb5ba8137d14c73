#include "agent/execution/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "agent/execution/process_tree.h"
#include "common/log.h"
#include "common/times.h"

namespace harrow::agent {
namespace {

// Kills and reaps on every way out, exceptions included.
class Child {
 public:
  Child(ProcessSpec command, const Supervision& supervision) : supervision_(supervision) {
    std::array<int, 2> ends = {};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) ThrowErrno("create", "a pipe");
    output_ = File(ends[0]);
    const File input(ends[1]);
    command.output = command.errors = input.descriptor();
    pid_ = Spawn(command);
    tree_ = ProcessTree(pid_);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    if (!is_over_) {
      // The group first, since that needs no descriptor. The leader is not reaped yet, so the id is still its own.
      kill(-pid_, SIGKILL);
      AwaitReadable(tree_.leader(), absl::Seconds(10));
      try {
        tree_.Kill();
      } catch (const std::exception& failure) {
        log::Warning("some of process {}'s children may be left: {}", pid_, failure.what());
      }
    }
    waitpid(pid_, nullptr, WNOHANG);
  }

  Exit Run() {
    if (!tree_.leader()) ThrowErrno("watch", "the attempt's process");
    const absl::Time start = SteadyNow();
    supervision_.on_start(pid_);
    const Exit::Cause cause = AwaitEnd(start + supervision_.timeout);
    Exit exit = cause == Exit::Cause::kExited ? ExitOfLeader() : Exit{.cause = cause};
    exit.elapsed = SteadyNow() - start;
    if (cause != Exit::Cause::kExited || tree_.HasFollowers()) Terminate();
    is_over_ = true;
    // Bounded, because a process that got away may still be writing.
    for (int reads = 0; reads < 64 && output_ && AwaitReadable(output_, absl::ZeroDuration()); ++reads) PassOutputOn();
    return exit;
  }

 private:
  Exit::Cause AwaitEnd(absl::Time deadline) {
    while (true) {
      const absl::Duration left = deadline - SteadyNow();
      const auto [has_exited, is_stopped] = Poll(left, tree_.leader().descriptor(), supervision_.stop.descriptor());
      if (has_exited) return Exit::Cause::kExited;
      if (is_stopped) return Exit::Cause::kStopped;
      if (left <= absl::ZeroDuration()) return Exit::Cause::kTimedOut;
    }
  }

  // Output keeps flowing meanwhile, or a process with last words to say would block on the pipe.
  void Terminate() {
    tree_.Signal(SIGTERM);
    const absl::Time deadline = SteadyNow() + supervision_.grace_period;
    while (SteadyNow() < deadline) {
      if (HasEnded(tree_.leader()) && !tree_.HasFollowers()) return;
      Poll(absl::Milliseconds(20), -1, -1);
    }
    tree_.Kill();
    AwaitReadable(tree_.leader(), absl::Seconds(10));
  }

  // Waits for output or for either descriptor, and says which of the two is readable.
  std::pair<bool, bool> Poll(absl::Duration timeout, int first, int second) {
    std::array<pollfd, 3> watched = {{{first, POLLIN, 0}, {second, POLLIN, 0}, {output_.descriptor(), POLLIN, 0}}};
    poll(watched.data(), watched.size(),
         static_cast<int>(std::clamp<int64_t>(absl::ToInt64Milliseconds(timeout) + 1, 0, 60'000)));
    if (watched[2].revents != 0) PassOutputOn();
    return {watched[0].revents != 0, watched[1].revents != 0};
  }

  void PassOutputOn() {
    const std::string chunk = output_.Read();
    if (chunk.empty()) {
      output_ = File();
    } else {
      supervision_.on_output(chunk);
    }
  }

  // Leaves the leader a zombie, which keeps its id, and so its session's, from being reused.
  Exit ExitOfLeader() const {
    siginfo_t info = {};
    if (TEMP_FAILURE_RETRY(waitid(P_PID, pid_, &info, WEXITED | WNOWAIT)) != 0) {
      ThrowErrno("wait for", "the attempt's process");
    }
    return {.cause = info.si_code == CLD_EXITED ? Exit::Cause::kExited : Exit::Cause::kSignalled,
            .code = info.si_status};
  }

  const Supervision& supervision_;
  File output_;
  pid_t pid_ = 0;
  ProcessTree tree_;
  bool is_over_ = false;
};

}  // namespace

Exit Supervise(ProcessSpec command, const Supervision& supervision) {
  return Child(std::move(command), supervision).Run();
}

}  // namespace harrow::agent
