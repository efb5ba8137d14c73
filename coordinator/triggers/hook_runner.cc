#include "coordinator/triggers/hook_runner.h"

#include <absl/time/clock.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <atomic>

#include "common/base/log.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/supervision/keeper_tree.h"
#include "common/supervision/masker.h"
#include "common/supervision/supervisor.h"

namespace harrow::triggers {
namespace {

// Between SIGTERM and SIGKILL.
constexpr absl::Duration kGracePeriod = absl::Seconds(5);
// After a failure of the coordinator's own, such as a full disk.
constexpr absl::Duration kPause = absl::Seconds(5);
constexpr size_t kKeptOutputBytes = 4000;

void Ring(const File& bell) { eventfd_write(bell.descriptor(), 1); }

// The end of a command's output, with `***` for secrets.
class MaskedTail {
 public:
  explicit MaskedTail(const Names& secrets) : masker_(WithoutPadding(secrets)) {}

  void Append(std::string_view chunk) { Keep(masker_.Feed(chunk)); }

  std::string Finish() {
    Keep(masker_.Flush());
    return ValidUtf8(Trimmed((was_cut_ ? "…" : "") + tail_));
  }

 private:
  // A shell's `echo $KEY` drops the padding.
  static Names WithoutPadding(Names secrets) {
    for (std::string& secret : secrets) secret = std::string(Trimmed(secret));
    return secrets;
  }

  void Keep(std::string_view masked) {
    tail_ += masked;
    if (tail_.size() <= kKeptOutputBytes) return;
    tail_.erase(0, tail_.size() - kKeptOutputBytes);
    was_cut_ = true;
  }

  Masker masker_;
  std::string tail_;
  bool was_cut_ = false;
};

void KillLeftovers(const fs::path& folder) {
  if (const auto tree = RecoverTree(ReadFileIfExists(folder / "tree").value_or(""))) {
    tree->Kill(KillPatience(kGracePeriod));
  }
}

struct Ending {
  bool has_passed = false;
  std::string message;
};

Ending EndingOf(const Exit& exit, absl::Duration timeout) {
  if (exit.cause == Exit::Cause::kStopped) return {.message = "interrupted, as the coordinator was stopping"};
  if (exit.cause == Exit::Cause::kTimedOut) return {.message = "timed out after " + HumanDuration(timeout)};
  if (exit.cause == Exit::Cause::kSignalled) return {.message = fmt::format("killed by signal {}", exit.code)};
  return {.has_passed = exit.code == 0, .message = fmt::format("exit code {}", exit.code)};
}

Ending RunTry(const farm::HookTry& hook, const fs::path& folder, const StopFlag& stop) {
  Ending ending;
  MaskedTail tail(hook.secrets);
  try {
    const ProcessSpec command = {
        .arguments = hook.command, .environment = hook.environment, .directory = folder / "work"};
    fs::create_directories(command.directory);
    KeeperTree tree;
    const Supervision supervision = {
        .limits = {.timeout = hook.timeout},
        .grace_period = kGracePeriod,
        .stop = stop,
        .record = [&](const std::string& record) { ReplaceFile(folder / "tree", record, Survives::kProcessCrash); },
        .on_output = [&](std::string_view output) { tail.Append(output); }};
    ending = EndingOf(Supervise(command, tree, supervision), hook.timeout);
  } catch (const std::system_error& failure) {
    ending.message = ValidUtf8(failure.what());
  }
  if (const std::string output = tail.Finish(); !output.empty()) ending.message += '\n' + output;
  if (!RemoveTree(folder)) log::Warning("cannot remove {}", folder.string());
  return ending;
}

}  // namespace

// One round of one hook.
class HookRunner::Worker {
 public:
  Worker(const HookRunner& runner, std::vector<int64_t> calls)
      : runner_(runner), calls_(std::move(calls)), thread_([this] { TryEach(); }) {}

  void Stop() const { stop_.Raise(); }
  bool is_done() const { return is_done_; }
  // Whether any of its calls is among those that still wait.
  bool IsWanted(const farm::HookRound& waiting) const {
    return std::ranges::find_first_of(calls_, waiting.calls) != calls_.end();
  }

 private:
  void TryEach() {
    try {
      for (const int64_t call : calls_) {
        if (stop_.IsRaised()) break;
        const std::optional<farm::HookTry> hook = farm::BeginHookTry(runner_.farm_, runner_.identity_, call);
        if (!hook) continue;
        const Ending ending = RunTry(*hook, runner_.directory_ / RandomHex(16), stop_);
        farm::EndHookTry(runner_.farm_, call, ending.has_passed, ending.message);
      }
    } catch (const std::exception& failure) {
      log::Error("cannot record a hook's try: {}", failure.what());
      stop_.Await(kPause);
    }
    is_done_ = true;
    Ring(farm::HookBell());
  }

  const HookRunner& runner_;
  std::vector<int64_t> calls_;
  StopFlag stop_;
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
