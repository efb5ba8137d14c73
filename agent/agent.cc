#include "agent/agent.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <map>

#include "agent/execution/executor.h"
#include "agent/execution/report.h"
#include "agent/execution/thread_pool.h"
#include "agent/link/retry.h"
#include "agent/link/spool.h"
#include "agent/link/stream.h"
#include "agent/link/transfers.h"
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
constexpr absl::Duration kLastReportTimeout = absl::Seconds(5);

// An attempt from its assignment to its acknowledgement. Each has a thread, so slow work on one holds up no other.
struct HeldAttempt {
  HeldAttempt(AttemptFolder spooled, const v1::Assignment& assignment)
      : folder(std::move(spooled)), device_ids(assignment.device_ids().begin(), assignment.device_ids().end()) {}

  AttemptFolder folder;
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
        transfers_(credential, settings.upload_timeout),
        spool_(settings.host.storage.data),
        recovered_(spool_.Folders()),
        executor_(
            settings.host, recovered_, [this](const auto&... arguments) { transfers_.Fetch(arguments...); },
            [this](const auto&... arguments) { return transfers_.PinImage(arguments...); },
            {.on_pause_change = [this](const std::string& reason) { OnPauseChange(reason); },
             .on_card_check = [this](const Troubles& troubles) { OnCardCheck(troubles); }}) {}

  void Run(const File& interrupt) {
    executor_.CheckHost();
    OnCardCheck({});
    for (const AttemptFolder& folder : recovered_) Resume(folder);
    std::thread connection([this] { KeepConnected(); });
    const std::jthread logs([this] { ForwardLogs(); });
    const std::jthread disks([this] { executor_.MonitorDisks(exiting_); });
    const std::jthread cards([this] { executor_.MonitorCards(exiting_); });

    AwaitShutdown(interrupt);
    Leave();
    connection.join();
    threads_.Join();
    if (refusal_) throw Error(*refusal_);
  }

 private:
  void AwaitShutdown(const File& interrupt) {
    std::array<pollfd, 2> reasons = {{{interrupt.descriptor(), POLLIN, 0}, {refused_.descriptor(), POLLIN, 0}}};
    while (true) {
      const absl::Time now = SteadyNow();
      const absl::Time due = std::min(settings_.deadline, IdleSince().value_or(now) + settings_.idle_time);
      if (now >= due) {
        log::Info("{}", now >= settings_.deadline ? "its time is up" : "there is no work");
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
    changed_.wait_for(lock, absl::ToChronoMilliseconds(settings_.host.grace_period + kLastReportTimeout),
                      [&] { return held_.empty() || stream_ == nullptr; });
    // What has not been acknowledged stays in the spool for the next start.
    exiting_.Raise();
    if (stream_ != nullptr) stream_->Cancel();
    for (const auto& [id, attempt] : held_) attempt->released.notify_one();
  }

  void KeepConnected() {
    std::string last_reason;
    do {
      bool was_welcomed = false;
      const Error reason = RunStream(was_welcomed);
      if (exiting_.IsRaised()) return;
      if (IsFinalRefusal(reason)) {
        refusal_ = Error(reason.code(),
                         fmt::format("the coordinator at {} turned this agent away: {}", address_, reason.what()));
        refused_.Raise();
        return;
      }
      if (std::exchange(last_reason, reason.what()) != reason.what() || was_welcomed) {
        log::Warning("no connection to the coordinator at {} ({}); trying on", address_, reason.what());
      }
      if (IsRejection(reason)) GiveUpOnRefusedReports(reason);
      BackOff(reason, *channel_, exiting_);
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

  void OnCardCheck(const Troubles& troubles) {
    constexpr int kMaxUnsentTroubles = 1000;
    const std::lock_guard lock(mutex_);
    const Values occupied = executor_.OccupiedDevices();
    if (troubles.empty() && occupied == Sorted(condition_.occupied_devices())) return;
    *condition_.mutable_occupied_devices() = {occupied.begin(), occupied.end()};
    for (const v1::DeviceTrouble& trouble : troubles) {
      log::Warning("device {}: {}", trouble.device_id(), trouble.reason());
      if (!is_welcomed_ && condition_.troubles_size() < kMaxUnsentTroubles) *condition_.add_troubles() = trouble;
    }
    SendCondition(troubles);
  }

  // Called with the mutex held.
  void SendCondition(const Troubles& troubles) {
    v1::WorkRequest request;
    *request.mutable_condition() = condition_;
    request.mutable_condition()->mutable_troubles()->Assign(troubles.begin(), troubles.end());
    if (stream_ != nullptr) stream_->Send(std::move(request));
  }

  // One stream, from the Hello to the reason why it ended.
  Error RunStream(bool& was_welcomed) {
    Stream stream(stub_);
    {
      const std::lock_guard lock(mutex_);
      if (is_leaving_) return Unavailable("the agent is shutting down");
      stream_ = &stream;
      stated_engine_ = executor_.container_engine();
      stream.Send(MakeHello());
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

  v1::WorkRequest MakeHello() const {
    v1::WorkRequest request;
    v1::Hello& hello = *request.mutable_hello();
    hello.set_protocol(kAgentProtocol);
    hello.set_version(kVersion);
    hello.set_instance(instance_);
    *hello.mutable_uptime() = ToProto(SteadyNow() - started_at_);
    hello.set_has_probe(!settings_.host.probe.empty());
    hello.set_container_engine(stated_engine_);
    hello.set_can_discover(true);
    if (settings_.deadline != absl::InfiniteFuture()) {
      *hello.mutable_time_left() = ToProto(settings_.deadline - SteadyNow());
    }
    if (first_task_at_) *hello.mutable_time_worked() = ToProto(SteadyNow() - *first_task_at_);
    *hello.mutable_condition() = condition_;
    hello.mutable_labels()->insert(settings_.labels.begin(), settings_.labels.end());
    hello.mutable_devices()->Add(settings_.host.devices.begin(), settings_.host.devices.end());
    for (const auto& [id, attempt] : held_) {
      v1::Hello::Held& held = *hello.add_held();
      held.set_attempt_id(id);
      held.mutable_device_ids()->Add(attempt->device_ids.begin(), attempt->device_ids.end());
    }
    return request;
  }

  void OnResponse(const v1::WorkResponse& response) {
    for (const std::string& folder : response.welcome().private_folders()) executor_.HideFarmData(folder);
    if (response.has_private_folder()) executor_.HideFarmData(response.private_folder());
    if (response.has_assignment()) {
      const auto& jobs = response.assignment().active_jobs();
      executor_.SetActiveJobs({jobs.begin(), jobs.end()});
    }
    const std::lock_guard lock(mutex_);
    if (response.has_welcome()) {
      name_ = response.welcome().name();
      is_welcomed_ = true;
      condition_.clear_troubles();
      stream_->SetHeartbeatInterval(FromProto(response.welcome().heartbeat_interval()));
      log::Info("online at {} as agent {}, with {}", address_, name_, Count(settings_.host.devices.size(), "device"));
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
    const bool is_task = assignment.kind() == v1::ATTEMPT_KIND_TASK || assignment.kind() == v1::ATTEMPT_KIND_BATCH;
    if (is_task && !first_task_at_) first_task_at_ = SteadyNow();
    const AttemptFolder folder = spool_.FolderOf(assignment.attempt_id());
    try {
      Hold(folder, assignment, [this, assignment, name = name_, engine = stated_engine_](const HeldAttempt& attempt) {
        spool_.ReuseSpare(attempt.folder);
        return executor_.Run({.agent = name,
                              .container_engine = engine,
                              .assignment = assignment,
                              .folder = attempt.folder,
                              .stop = attempt.stop});
      });
    } catch (const std::system_error& exhaustion) {
      v1::WorkRequest request;
      *request.mutable_report() = TransientError(fmt::format("agent {}: {}", name_, exhaustion.what()));
      request.mutable_report()->set_attempt_id(folder.id());
      stream_->Send(std::move(request));
    }
  }

  void Resume(const AttemptFolder& folder) {
    const std::optional<v1::Assignment> assignment = folder.assignment();
    if (!assignment) {
      RemoveTree(folder.directory());
      return;
    }
    std::optional<v1::Report> report = folder.report();
    if (!report) report = executor_.Recover(*assignment);
    const std::lock_guard lock(mutex_);
    Hold(folder, *assignment, [report = *report](const HeldAttempt&) { return report; });
  }

  // Called with the mutex held.
  void Hold(const AttemptFolder& folder, const v1::Assignment& assignment,
            std::function<v1::Report(const HeldAttempt&)> produce) {
    const auto attempt = std::make_shared<HeldAttempt>(folder, assignment);
    if (is_leaving_) attempt->stop.Raise();
    threads_.Run([this, attempt, produce = std::move(produce)] {
      const auto cache = executor_.UseCache();
      v1::Report report = produce(*attempt);
      report.set_attempt_id(attempt->folder.id());
      const bool is_reusable = MayRecycleFolder(settings_.host, report);
      if (!DeliverReport(*attempt, std::move(report))) return;
      if (is_reusable) {
        spool_.Recycle(attempt->folder);
      } else {
        RemoveTree(attempt->folder.directory());
      }
    });
    held_[folder.id()] = attempt;
  }

  // Returns whether the coordinator acknowledged the report before the agent had to exit.
  bool DeliverReport(HeldAttempt& attempt, v1::Report report) {
    try {
      attempt.folder.RecordReport(report);
    } catch (const std::exception& failure) {
      log::Warning("a restart would now lose the result of attempt {}: {}", attempt.folder.id(), failure.what());
    }
    v1::WorkRequest request;
    try {
      *request.mutable_report() = transfers_.Deliver(attempt.folder, attempt.log_cursor, std::move(report), exiting_);
    } catch (const Error&) {
      return false;
    }
    std::unique_lock lock(mutex_);
    attempt.report = request;
    // Only a Hello states the engine. The next stream sends one, and then this report.
    if (stream_ != nullptr && stated_engine_ != executor_.container_engine()) stream_->Cancel();
    if (stream_ != nullptr) stream_->Send(std::move(request));
    const AttemptId id = attempt.folder.id();
    attempt.released.wait(lock, [&] { return !held_.contains(id) || exiting_.IsRaised(); });
    return !held_.contains(id);
  }

  void ForwardLogs() {
    bool has_backlog = false;
    while (!exiting_.Await(std::exchange(has_backlog, false) ? absl::ZeroDuration() : kLogForwardInterval)) {
      std::unique_lock lock(mutex_);
      if (stream_ == nullptr) continue;
      const auto attempts = held_;
      lock.unlock();
      for (const auto& [id, attempt] : attempts) {
        has_backlog |= transfers_.ForwardLog(attempt->folder, attempt->log_cursor);
      }
    }
  }

  const Settings& settings_;
  std::string address_;
  std::string instance_ = RandomHex(kAttemptIdDigits);
  absl::Time started_at_ = SteadyNow();
  std::shared_ptr<grpc::Channel> channel_;
  v1::AgentService::Stub stub_;
  Transfers transfers_;
  Spool spool_;
  std::vector<AttemptFolder> recovered_;
  Executor executor_;

  StopFlag exiting_;
  StopFlag refused_;
  // Written by the connection's thread, and read once that has been joined.
  std::optional<Error> refusal_;

  std::mutex mutex_;
  std::condition_variable changed_;
  // All guarded by mutex_.
  std::map<AttemptId, std::shared_ptr<HeldAttempt>> held_;
  std::optional<absl::Time> first_task_at_;
  absl::Time last_release_ = SteadyNow();
  Stream* stream_ = nullptr;
  std::string name_;
  // The container engine in the last Hello.
  std::string stated_engine_;
  // For the next Hello. Its troubles are those that may not have reached the coordinator.
  v1::Condition condition_;
  bool is_welcomed_ = false;
  bool is_leaving_ = false;

  ThreadPool threads_;
};

}  // namespace

void RunAgent(const Settings& settings, const Token& credential, const File& interrupt) {
  RaiseOpenFileLimit();
  Agent(settings, credential).Run(interrupt);
}

}  // namespace harrow::agent
