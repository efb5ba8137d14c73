#include "coordinator/triggers/hook_runner.h"

#include <absl/strings/numbers.h>
#include <absl/time/clock.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <functional>

#include "common/digest.h"
#include "common/log.h"
#include "common/process.h"
#include "common/text.h"
#include "common/times.h"

namespace harrow::triggers {
namespace {

// Between SIGTERM and SIGKILL.
constexpr absl::Duration kGracePeriod = absl::Seconds(5);
// After a failure of the coordinator's own, such as a full disk.
constexpr absl::Duration kPause = absl::Seconds(5);
constexpr size_t kKeptOutputBytes = 4000;

// Holds a command back until a line arrives on descriptor 2, so that none runs before its process is on record.
constexpr const char* kGate = R"(read -r _ <&2 && exec "$@" 2>&1)";

void Ring(const File& bell) { eventfd_write(bell.descriptor(), 1); }

struct Pipe {
  Pipe() {
    std::array<int, 2> ends = {};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) ThrowErrno("create", "a pipe");
    read_end = File(ends[0]);
    write_end = File(ends[1]);
  }

  File read_end;
  File write_end;
};

// The end of a command's output, with `***` for secrets and for each long line of one.
class MaskedTail {
 public:
  explicit MaskedTail(const Names& secrets) {
    constexpr size_t kMinLineBytes = 8;
    for (const std::string& secret : secrets) {
      if (!Trimmed(secret).empty()) secrets_.emplace_back(Trimmed(secret));
      for (const std::string_view line : Split(secret, '\n')) {
        if (Trimmed(line).size() >= kMinLineBytes) secrets_.emplace_back(Trimmed(line));
      }
      // So that a secret which the cut goes through is still found whole.
      capacity_ = std::max(capacity_, kKeptOutputBytes + secret.size());
    }
  }

  void Append(std::string_view chunk) {
    raw_ += chunk;
    if (raw_.size() > capacity_) raw_.erase(0, raw_.size() - capacity_);
  }

  std::string Text() const {
    std::vector<bool> is_secret(raw_.size());
    for (const std::string& secret : secrets_) {
      for (size_t at = raw_.find(secret); at != std::string::npos; at = raw_.find(secret, at + 1)) {
        std::fill_n(is_secret.begin() + static_cast<ptrdiff_t>(at), secret.size(), true);
      }
    }
    const size_t start = raw_.size() - std::min(raw_.size(), kKeptOutputBytes);
    std::string text = start > 0 ? "…" : "";
    for (size_t i = start; i < raw_.size(); ++i) {
      if (!is_secret[i]) {
        text += raw_[i];
      } else if (i == start || !is_secret[i - 1]) {
        text += "***";
      }
    }
    return ValidUtf8(Trimmed(text));
  }

 private:
  Names secrets_;
  size_t capacity_ = kKeptOutputBytes;
  std::string raw_;
};

// The living members of a session that `is_ours` accepts, as descriptors, which no reuse of an id can fool.
std::vector<File> MembersOf(pid_t session, const std::function<bool(pid_t)>& is_ours) {
  std::vector<File> members;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
    pid_t pid = 0;
    if (!absl::SimpleAtoi(entry.path().filename().string(), &pid) || getsid(pid) != session) continue;
    File process = OpenProcess(pid);
    if (process && getsid(pid) == session && is_ours(pid) && !HasEnded(process)) members.push_back(std::move(process));
  }
  return members;
}

// It gives up on a process that is stuck in the kernel.
void KillSession(pid_t session, const std::function<bool(pid_t)>& is_ours) {
  const absl::Time deadline = SteadyNow() + absl::Seconds(10);
  while (SteadyNow() < deadline) {
    const std::vector<File> members = MembersOf(session, is_ours);
    if (members.empty()) return;
    for (const File& process : members) SignalProcess(process, SIGKILL);
    for (const File& process : members) AwaitReadable(process, deadline - SteadyNow());
  }
}

bool AnyProcess(pid_t /*pid*/) { return true; }

void KillLeftovers(const fs::path& folder) {
  const auto leader = ProcessIdentity::Parse(ReadFileIfExists(folder / "process").value_or(""));
  if (!leader) return;
  // Without its leader, the session's id may be someone else's by now.
  const auto works_in_folder = [&](pid_t pid) {
    std::error_code gone;
    return fs::read_symlink(fmt::format("/proc/{}/cwd", pid), gone).string().starts_with(folder.string());
  };
  KillSession(leader->pid, leader->Exists() ? std::function(AnyProcess) : works_in_folder);
}

struct Ending {
  bool has_passed = false;
  std::string message;
};

// One try's command, in a session of its own. Nothing of that session outlives this object.
class HookProcess {
 public:
  HookProcess(const farm::HookTry& hook, const fs::path& folder)
      : timeout_(hook.timeout), record_(folder / "process"), tail_(hook.secrets) {
    ProcessSpec command = {.arguments = {"/bin/sh", "-c", kGate, "harrow"},
                           .environment = hook.environment,
                           .directory = folder / "work",
                           .output = output_.write_end.descriptor(),
                           .errors = gate_.read_end.descriptor()};
    command.arguments.insert(command.arguments.end(), hook.command.begin(), hook.command.end());
    fs::create_directories(command.directory);
    pid_ = Spawn(command);
    process_ = OpenProcess(pid_);
  }
  HookProcess(const HookProcess&) = delete;
  HookProcess& operator=(const HookProcess&) = delete;

  ~HookProcess() {
    // The leader is reaped only now, so until here the id is its own.
    kill(-pid_, SIGKILL);
    AwaitReadable(process_, kGracePeriod);
    waitpid(pid_, nullptr, WNOHANG);
  }

  Ending Run(const File& stop) {
    if (!process_) ThrowErrno("watch", "the hook's process");
    ReplaceFile(record_, ProcessIdentity::Of(pid_).ToString(), Survives::kProcessCrash);
    gate_.write_end.Write("\n");

    Ending ending;
    if (AwaitEnd(timeout_, stop)) {
      ending = EndingOfLeader();
    } else {
      ending.message = AwaitReadable(stop, absl::ZeroDuration()) ? "interrupted, as the coordinator was stopping"
                                                                 : "timed out after " + HumanDuration(timeout_);
      for (const File& member : MembersOf(pid_, AnyProcess)) SignalProcess(member, SIGTERM);
      AwaitEnd(kGracePeriod, File());
    }
    KillSession(pid_, AnyProcess);
    // Bounded, because a process that has left the session may still be writing.
    for (int reads = 0; reads < 64 && AwaitReadable(output_.read_end, absl::ZeroDuration()); ++reads) TakeOutput();
    if (const std::string output = tail_.Text(); !output.empty()) ending.message += '\n' + output;
    return ending;
  }

 private:
  // Returns whether the leader ended before the timeout, and before `stop` was rung.
  bool AwaitEnd(absl::Duration timeout, const File& stop) {
    const absl::Time deadline = SteadyNow() + timeout;
    for (absl::Duration left = timeout; left > absl::ZeroDuration(); left = deadline - SteadyNow()) {
      std::array<pollfd, 3> watched = {{{process_.descriptor(), POLLIN, 0},
                                        {stop.descriptor(), POLLIN, 0},
                                        {output_.read_end.descriptor(), POLLIN, 0}}};
      poll(watched.data(), watched.size(), static_cast<int>(absl::ToInt64Milliseconds(left) + 1));
      if (watched[0].revents != 0 || watched[1].revents != 0) break;
      if (watched[2].revents != 0) TakeOutput();
    }
    return HasEnded(process_);
  }

  void TakeOutput() { tail_.Append(output_.read_end.Read()); }

  Ending EndingOfLeader() const {
    siginfo_t info = {};
    if (waitid(P_PID, pid_, &info, WEXITED | WNOWAIT) != 0) ThrowErrno("wait for", "the hook's process");
    if (info.si_code != CLD_EXITED) return {.message = fmt::format("killed by signal {}", info.si_status)};
    return {.has_passed = info.si_status == 0, .message = fmt::format("exit code {}", info.si_status)};
  }

  absl::Duration timeout_;
  fs::path record_;
  MaskedTail tail_;
  // Both ends of each stay open here, so neither a write nor a read ever meets a closed pipe.
  Pipe gate_;
  Pipe output_;
  pid_t pid_ = 0;
  File process_;
};

Ending RunTry(const farm::HookTry& hook, const fs::path& folder, const File& stop) {
  Ending ending;
  try {
    ending = HookProcess(hook, folder).Run(stop);
  } catch (const std::system_error& failure) {
    ending.message = ValidUtf8(failure.what());
  }
  if (!RemoveTree(folder)) log::Warning("cannot remove {}", folder.string());
  return ending;
}

}  // namespace

// One round of one hook.
class HookRunner::Worker {
 public:
  Worker(const HookRunner& runner, std::vector<int64_t> calls)
      : runner_(runner), calls_(std::move(calls)), stop_(eventfd(0, EFD_CLOEXEC)) {
    if (!stop_) ThrowErrno("create", "an eventfd");
    thread_ = std::jthread([this] { TryEach(); });
  }

  void Stop() const { Ring(stop_); }
  bool is_done() const { return is_done_; }
  // Whether any of its calls is among those that still wait.
  bool IsWanted(const farm::HookRound& waiting) const {
    return std::ranges::find_first_of(calls_, waiting.calls) != calls_.end();
  }

 private:
  void TryEach() {
    try {
      for (const int64_t call : calls_) {
        if (AwaitReadable(stop_, absl::ZeroDuration())) break;
        const std::optional<farm::HookTry> hook = farm::BeginHookTry(runner_.farm_, runner_.identity_, call);
        if (!hook) continue;
        const Ending ending = RunTry(*hook, runner_.directory_ / RandomHex(16), stop_);
        farm::EndHookTry(runner_.farm_, call, ending.has_passed, ending.message);
      }
    } catch (const std::exception& failure) {
      log::Error("cannot record a hook's try: {}", failure.what());
      AwaitReadable(stop_, kPause);
    }
    is_done_ = true;
    Ring(farm::HookBell());
  }

  const HookRunner& runner_;
  std::vector<int64_t> calls_;
  File stop_;
  std::atomic<bool> is_done_ = false;
  std::jthread thread_;
};

HookRunner::HookRunner(farm::Farm& farm, farm::Identity identity, const fs::path& directory)
    : farm_(farm), identity_(std::move(identity)), directory_(fs::weakly_canonical(fs::absolute(directory))) {
  if (fs::exists(directory_)) {
    for (const fs::directory_entry& folder : fs::directory_iterator(directory_)) {
      if (folder.is_directory()) KillLeftovers(folder.path());
    }
    RemoveTree(directory_);
  }
  farm::EndInterruptedHookTries(farm_);
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

HookRunner::~HookRunner() = default;

void HookRunner::Run(const std::stop_token& stop) {
  const File& bell = farm::HookBell();
  const std::stop_callback wake(stop, [&] { Ring(bell); });
  while (!stop.stop_requested()) {
    absl::Duration sleep = kPause;
    try {
      const absl::Time next = StartDueRounds();
      sleep = absl::Ceil(next - absl::Now(), absl::Milliseconds(1));
    } catch (const std::exception& failure) {
      log::Error("cannot start hooks: {}", failure.what());
    }
    if (eventfd_t rings = 0; AwaitReadable(bell, sleep)) eventfd_read(bell.descriptor(), &rings);
  }
  for (const auto& [hook, worker] : workers_) worker->Stop();
  workers_.clear();
}

absl::Time HookRunner::StartDueRounds() {
  // Before reading, so that what a finished worker wrote is seen.
  std::erase_if(workers_, [](const auto& entry) { return entry.second->is_done(); });
  const std::map<std::string, farm::HookRound> rounds = farm::HookRounds(farm_);
  for (const auto& [hook, worker] : workers_) {
    if (!rounds.contains(hook) || !worker->IsWanted(rounds.at(hook))) worker->Stop();
  }
  absl::Time next = absl::InfiniteFuture();
  for (const auto& [hook, round] : rounds) {
    if (workers_.contains(hook)) continue;
    if (round.due_at <= absl::Now()) {
      workers_.emplace(hook, std::make_unique<Worker>(*this, round.calls));
    } else {
      next = std::min(next, round.due_at);
    }
  }
  return next;
}

}  // namespace harrow::triggers
