#include "coordinator/triggers/hook_runner.h"

#include <absl/time/clock.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <atomic>

#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/random.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/triggers/hook_command.h"
#include "coordinator/triggers/hook_queue.h"

namespace harrow::triggers {
namespace {

// After a failure of the coordinator's own, such as a full disk.
constexpr absl::Duration kPauseAfterOwnFault = absl::Seconds(5);

void Ring(const File& bell) { eventfd_write(bell.descriptor(), 1); }

}  // namespace

// One round of one hook.
class HookRunner::Worker {
 public:
  Worker(const HookRunner& runner, std::vector<int64_t> calls)
      : runner_(runner), calls_(std::move(calls)), thread_([this] { TryEach(); }) {}

  void Stop() const { stop_.Raise(); }
  bool is_done() const { return is_done_; }
  // Whether any of its calls is among those that still wait.
  bool IsWanted(const HookRound& waiting) const {
    return std::ranges::find_first_of(calls_, waiting.calls) != calls_.end();
  }

 private:
  void TryEach() {
    try {
      for (const int64_t call : calls_) {
        if (stop_.IsRaised()) break;
        const std::optional<HookTry> hook =
            runner_.engine_.Write([&](engine::Transaction& tx) { return BeginHookTry(tx, runner_.identity_, call); });
        if (!hook) continue;
        const HookEnding ending = RunHook(*hook, runner_.directory_ / RandomHex(16), stop_);
        runner_.engine_.Write(
            [&](engine::Transaction& tx) { EndHookTry(tx, call, ending.has_passed, ending.message); });
      }
    } catch (const std::exception& failure) {
      log::Error("cannot record a hook's try: {}", failure.what());
      stop_.Await(kPauseAfterOwnFault);
    }
    is_done_ = true;
    Ring(HookBell());
  }

  const HookRunner& runner_;
  std::vector<int64_t> calls_;
  StopFlag stop_;
  std::atomic<bool> is_done_ = false;
  std::jthread thread_;
};

HookRunner::HookRunner(store::DataDirectory& data, engine::Engine& engine, auth::Identity identity)
    : data_(data), engine_(engine), identity_(std::move(identity)), directory_(data.path() / "running-hooks") {
  if (fs::exists(directory_)) {
    for (const fs::directory_entry& folder : fs::directory_iterator(directory_)) {
      if (folder.is_directory()) KillLeftovers(folder.path());
    }
    RemoveTree(directory_);
  }
  engine_.Write(EndInterruptedHookTries);
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

HookRunner::~HookRunner() = default;

void HookRunner::Run(const std::stop_token& stop) {
  const File& bell = HookBell();
  const std::stop_callback wake(stop, [&] { Ring(bell); });
  while (!stop.stop_requested()) {
    absl::Duration sleep = kPauseAfterOwnFault;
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
  const std::map<std::string, HookRound> rounds = data_.Read(HookRounds);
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
