#include "agent/agent.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <map>

#include "agent/courier.h"
#include "agent/crew.h"
#include "agent/execution/conclusion.h"
#include "agent/stream.h"
#include "agent/workplace.h"
#include "common/base/digest.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/program/version.h"
#include "common/rpc/connection.h"

namespace harrow::agent {
namespace {

constexpr absl::Duration kLogForwardInterval = absl::Milliseconds(200);
// How long a stopping agent waits, after its processes have had their grace, to get its reports out.
constexpr absl::Duration kFarewellTimeout = absl::Seconds(5);

// An attempt from its assignment to its acknowledgement. Each has a thread, so slow work on one holds up no other.
struct HeldAttempt {
  HeldAttempt(SpoolEntry spooled, const v1::Assignment& assignment)
      : entry(std::move(spooled)), device_ids(assignment.device_ids().begin(), assignment.device_ids().end()) {}

  SpoolEntry entry;
  Names device_ids;
  StopFlag stop;
  LogCursor log_cursor;
  // Both guarded by the agent's mutex. The report is set once all that goes before it has been delivered.
  v1::WorkRequest report;
  // How many streams the coordinator has ended over a message that it could not take, while this report was out.
  int refusals = 0;
  // Its own, so that an acknowledgement wakes no other attempt.
  std::condition_variable released;
};

bool IsFinalRefusal(const Error& reason) {
  using enum absl::StatusCode;
  return std::ranges::count(std::array{kUnauthenticated, kPermissionDenied, kFailedPrecondition, kAborted},
                            reason.code()) > 0;
}

class Agent {
 public:
  Agent(const Settings& settings, const Token& credential)
      : settings_(settings),
        address_(credential.address),
        channel_(Connect(credential)),
        stub_(channel_),
        courier_(credential, settings.upload_patience),
        spool_(settings.data),
        recovered_(spool_.Entries()),
        workplace_(settings, recovered_, [this](const auto&... arguments) { courier_.Fetch(arguments...); },
                   {.on_pause_change = [this](const std::string& reason) { OnPauseChange(reason); },
                    .on_troubles = [this](const Troubles& troubles) { OnTroubles(troubles); }}) {}

  void Run(const File& interrupt) {
    workplace_.CheckDisks();
    for (const SpoolEntry& entry : recovered_) Resume(entry);
    std::thread conversation([this] { KeepConnected(); });
    const std::jthread logs([this] { ForwardLogs(); });
    const std::jthread disks([this] { workplace_.WatchDisks(exiting_); });
    const std::jthread cards([this] { workplace_.WatchCards(exiting_); });

    AwaitReasonToLeave(interrupt);
    Leave();
    conversation.join();
    crew_.Dismiss();
    if (refusal_) throw Error(*refusal_);
  }

 private:
  void AwaitReasonToLeave(const File& interrupt) {
    std::array<pollfd, 2> reasons = {{{interrupt.descriptor(), POLLIN, 0}, {turned_away_.descriptor(), POLLIN, 0}}};
    while (true) {
      const absl::Time now = SteadyNow();
      const absl::Time due = std::min(settings_.closes_at, IdleSince().value_or(now) + settings_.idle_time);
      if (now >= due) {
        log::Info("{}", now >= settings_.closes_at ? "its time is up" : "there is no work");
        return;
      }
      const timespec wait = absl::ToTimespec(std::min(due - now, absl::Hours(1)));
      if (ppoll(reasons.data(), reasons.size(), &wait, nullptr) > 0) return;
    }
  }

  std::optional<absl::Time> IdleSince() {
    const std::lock_guard lock(mutex_);
    return held_.empty() ? std::optional(last_release_) : std::nullopt;
  }

  void Leave() {
    std::unique_lock lock(mutex_);
    log::Info("shutting down with {}", Count(held_.size(), "attempt"));
    is_leaving_ = true;
    v1::WorkRequest leaving;
    leaving.mutable_leaving();
    if (stream_ != nullptr) stream_->Send(leaving);
    for (const auto& [id, attempt] : held_) attempt->stop.Raise();
    changed_.wait_for(lock, absl::ToChronoMilliseconds(settings_.grace_period + kFarewellTimeout),
                      [&] { return held_.empty() || stream_ == nullptr; });
    // What has not been acknowledged stays in the spool for the next start.
    exiting_.Raise();
    if (stream_ != nullptr) stream_->Cancel();
    for (const auto& [id, attempt] : held_) attempt->released.notify_one();
  }

  void KeepConnected() {
    std::string last_complaint;
    do {
      bool was_welcomed = false;
      const Error reason = Converse(was_welcomed);
      if (exiting_.IsRaised()) return;
      if (IsFinalRefusal(reason)) {
        refusal_ = Error(reason.code(),
                         fmt::format("the coordinator at {} turned this agent away: {}", address_, reason.what()));
        turned_away_.Raise();
        return;
      }
      if (std::exchange(last_complaint, reason.what()) != reason.what() || was_welcomed) {
        log::Warning("no connection to the coordinator at {} ({}); trying on", address_, reason.what());
      }
      if (IsRejection(reason)) GiveUpOnRefusedReports(reason);
      PauseAfter(reason, *channel_, exiting_);
    } while (!exiting_.IsRaised());
  }

  // The stream does not say which message ended it. Reports are sent in this order, and those before the bad one are
  // acknowledged.
  void GiveUpOnRefusedReports(const Error& reason) {
    constexpr int kMaxRefusals = 3;
    const std::lock_guard lock(mutex_);
    for (const auto& [id, attempt] : held_) {
      if (!attempt->report.has_report() || attempt->refusals >= kMaxRefusals) continue;
      if (++attempt->refusals == kMaxRefusals) {
        *attempt->report.mutable_report() = Undeliverable(attempt->report.report(), reason);
      }
      return;
    }
  }

  void OnPauseChange(const std::string& reason) {
    const std::lock_guard lock(mutex_);
    condition_.set_pause_reason(reason);
    SendCondition({});
  }

  void OnTroubles(const Troubles& troubles) {
    constexpr int kMaxUntoldTroubles = 1000;
    const std::lock_guard lock(mutex_);
    for (const v1::DeviceTrouble& trouble : troubles) {
      log::Warning("device {}: {}", trouble.device_id(), trouble.reason());
      if (!is_welcomed_ && condition_.troubles_size() < kMaxUntoldTroubles) *condition_.add_troubles() = trouble;
    }
    SendCondition(troubles);
  }

  // Called with the mutex held.
  void SendCondition(const Troubles& troubles) {
    v1::WorkRequest request;
    request.mutable_condition()->set_pause_reason(condition_.pause_reason());
    request.mutable_condition()->mutable_troubles()->Add(troubles.begin(), troubles.end());
    if (stream_ != nullptr) stream_->Send(std::move(request));
  }

  // One stream, from the Hello to the reason why it ended.
  Error Converse(bool& was_welcomed) {
    Stream stream(stub_);
    {
      const std::lock_guard lock(mutex_);
      if (is_leaving_) return Unavailable("the agent is shutting down");
      stream_ = &stream;
      stream.Send(Greeting());
      for (const auto& [id, attempt] : held_) {
        if (attempt->report.has_report()) stream.Send(attempt->report);
      }
    }
    for (v1::WorkResponse response; stream.Read(response); was_welcomed = true) OnResponse(response);
    {
      const std::lock_guard lock(mutex_);
      stream_ = nullptr;
      is_welcomed_ = false;
      changed_.notify_all();
    }
    return stream.Finish();
  }

  v1::WorkRequest Greeting() const {
    v1::WorkRequest request;
    v1::Hello& hello = *request.mutable_hello();
    hello.set_protocol(kAgentProtocol);
    hello.set_version(kVersion);
    hello.set_instance(instance_);
    hello.set_has_probe(!settings_.probe.empty());
    hello.set_container_engine(settings_.container_engine.program);
    if (settings_.closes_at != absl::InfiniteFuture()) {
      *hello.mutable_time_left() = ToProto(settings_.closes_at - SteadyNow());
    }
    if (first_task_at_) *hello.mutable_time_worked() = ToProto(SteadyNow() - *first_task_at_);
    *hello.mutable_condition() = condition_;
    hello.mutable_labels()->insert(settings_.labels.begin(), settings_.labels.end());
    hello.mutable_devices()->Add(settings_.devices.begin(), settings_.devices.end());
    for (const auto& [id, attempt] : held_) {
      v1::Hello::Held& held = *hello.add_held();
      held.set_attempt_id(id);
      held.mutable_device_ids()->Add(attempt->device_ids.begin(), attempt->device_ids.end());
    }
    return request;
  }

  void OnResponse(const v1::WorkResponse& response) {
    if (response.has_assignment()) {
      const auto& jobs = response.assignment().active_jobs();
      workplace_.SetActiveJobs({jobs.begin(), jobs.end()});
    }
    const std::lock_guard lock(mutex_);
    if (response.has_welcome()) {
      name_ = response.welcome().name();
      is_welcomed_ = true;
      condition_.clear_troubles();
      stream_->SetHeartbeatInterval(FromProto(response.welcome().heartbeat_interval()));
      log::Info("online at {} as agent {}, with {}", address_, name_, Count(settings_.devices.size(), "device"));
    } else if (response.has_assignment()) {
      Begin(response.assignment());
    } else if (response.has_stop()) {
      if (const auto found = held_.find(response.stop().attempt_id()); found != held_.end()) {
        found->second->stop.Raise();
      }
    } else if (response.has_acknowledgement()) {
      if (const auto attempt = held_.extract(response.acknowledgement().attempt_id())) {
        attempt.mapped()->released.notify_one();
        last_release_ = SteadyNow();
      }
      changed_.notify_all();
    }
  }

  void Begin(const v1::Assignment& assignment) {
    if (held_.contains(assignment.attempt_id()) || !IsHex(assignment.attempt_id(), kAttemptIdDigits)) return;
    if (assignment.kind() == v1::ATTEMPT_KIND_TASK && !first_task_at_) first_task_at_ = SteadyNow();
    const SpoolEntry entry = spool_.EntryFor(assignment.attempt_id());
    try {
      Hold(entry, assignment, [this, assignment, name = name_](const HeldAttempt& attempt) {
        spool_.Furnish(attempt.entry);
        return workplace_.Run({.agent = name, .assignment = assignment, .entry = attempt.entry, .stop = attempt.stop});
      });
    } catch (const std::system_error& exhaustion) {
      v1::WorkRequest request;
      *request.mutable_report() = TransientError(fmt::format("agent {}: {}", name_, exhaustion.what()));
      request.mutable_report()->set_attempt_id(entry.id());
      stream_->Send(std::move(request));
    }
  }

  void Resume(const SpoolEntry& entry) {
    const std::optional<v1::Assignment> assignment = entry.assignment();
    if (!assignment) {
      RemoveTree(entry.directory());
      return;
    }
    std::optional<v1::Report> report = entry.report();
    if (!report) report = workplace_.Recover(*assignment);
    const std::lock_guard lock(mutex_);
    Hold(entry, *assignment, [report = *report](const HeldAttempt&) { return report; });
  }

  // Called with the mutex held.
  void Hold(const SpoolEntry& entry, const v1::Assignment& assignment,
            std::function<v1::Report(const HeldAttempt&)> produce) {
    const auto attempt = std::make_shared<HeldAttempt>(entry, assignment);
    if (is_leaving_) attempt->stop.Raise();
    crew_.Run([this, attempt, produce = std::move(produce)] {
      const auto cache = workplace_.UseCache();
      v1::Report report = produce(*attempt);
      report.set_attempt_id(attempt->entry.id());
      // What an attempt that was cut short has had another service start may still have a way into the folder. So
      // may a process that cannot be killed, or another user's.
      const bool is_vacated = report.outcome() == v1::OUTCOME_PASS && report.troubles().empty() && !settings_.task_user;
      if (!HandOver(*attempt, std::move(report))) return;
      if (is_vacated) {
        spool_.Recycle(attempt->entry);
      } else {
        RemoveTree(attempt->entry.directory());
      }
    });
    held_[entry.id()] = attempt;
  }

  // Returns whether the coordinator acknowledged the report before the agent had to exit.
  bool HandOver(HeldAttempt& attempt, v1::Report report) {
    try {
      attempt.entry.RecordReport(report);
    } catch (const std::exception& failure) {
      log::Warning("a restart would now lose the result of attempt {}: {}", attempt.entry.id(), failure.what());
    }
    v1::WorkRequest request;
    try {
      *request.mutable_report() = courier_.Deliver(attempt.entry, attempt.log_cursor, std::move(report), exiting_);
    } catch (const Error&) {
      return false;
    }
    std::unique_lock lock(mutex_);
    attempt.report = request;
    if (stream_ != nullptr) stream_->Send(std::move(request));
    const AttemptId id = attempt.entry.id();
    attempt.released.wait(lock, [&] { return !held_.contains(id) || exiting_.IsRaised(); });
    return !held_.contains(id);
  }

  void ForwardLogs() {
    bool is_flood = false;
    while (!exiting_.Await(std::exchange(is_flood, false) ? absl::ZeroDuration() : kLogForwardInterval)) {
      std::unique_lock lock(mutex_);
      if (stream_ == nullptr) continue;
      const auto attempts = held_;
      lock.unlock();
      for (const auto& [id, attempt] : attempts) is_flood |= courier_.ForwardLog(attempt->entry, attempt->log_cursor);
    }
  }

  const Settings& settings_;
  std::string address_;
  std::string instance_ = RandomHex(kAttemptIdDigits);
  std::shared_ptr<grpc::Channel> channel_;
  v1::AgentService::Stub stub_;
  Courier courier_;
  Spool spool_;
  std::vector<SpoolEntry> recovered_;
  Workplace workplace_;

  StopFlag exiting_;
  StopFlag turned_away_;
  // Written by the conversation's thread, and read once that has been joined.
  std::optional<Error> refusal_;

  std::mutex mutex_;
  std::condition_variable changed_;
  // All guarded by mutex_.
  std::map<AttemptId, std::shared_ptr<HeldAttempt>> held_;
  std::optional<absl::Time> first_task_at_;
  absl::Time last_release_ = SteadyNow();
  Stream* stream_ = nullptr;
  std::string name_;
  // For the next Hello. Its troubles are those that may not have reached the coordinator.
  v1::Condition condition_;
  bool is_welcomed_ = false;
  bool is_leaving_ = false;

  Crew crew_;
};

}  // namespace

void RunAgent(const Settings& settings, const Token& credential, const File& interrupt) {
  RaiseOpenFileLimit();
  Agent(settings, credential).Run(interrupt);
}

}  // namespace harrow::agent
