#include "coordinator/engine/event_loop.h"

#include <algorithm>
#include <utility>

#include "common/base/log.h"
#include "coordinator/engine/agents.h"
#include "coordinator/engine/devices.h"
#include "coordinator/engine/fleet_status.h"
#include "coordinator/engine/jobs.h"
#include "coordinator/store/agents.h"
#include "coordinator/store/devices.h"
#include "coordinator/store/overview/usage.h"

namespace harrow::engine {
namespace {

void Recover(Live& live) {
  store::SetAllAgentsOffline(live.db, live.now);
  store::CloseAbandonedSpans(live.db);
  store::AbandonProbes(live.db, live.now);
  LoadDevices(live);
  AdvanceAllJobs(live);
}

}  // namespace

EventLoop::EventLoop(store::Database& db, Machine& machine, const Timeouts& timeouts, JobListener listener,
                     Names private_folders)
    : db_(db),
      machine_(machine),
      timeouts_(timeouts),
      listener_(std::move(listener)),
      private_folders_(std::move(private_folders)) {}

EventLoop::~EventLoop() = default;

EventLoop::Batch EventLoop::Run(const std::vector<Event>& events) {
  std::vector<std::optional<Error>> refusals;
  try {
    Begin();
    for (const Event& event : events) refusals.push_back(Apply(event));
    if (live_->steady_now - last_tick_ >= kTickInterval) Tick();
    AssignWork(*live_);
    StoreFleetStatus(*live_);
    const auto announce = [&](const std::vector<JobId>& jobs, JobEvent event) {
      for (const JobId job : jobs) Apply({.apply = [&](Transaction& tx) { listener_(tx, job, event); }});
    };
    announce(std::exchange(live_->admitted_jobs, {}), JobEvent::kAdmitted);
    announce(live_->ended_jobs, JobEvent::kEnded);
    machine_.Commit(db_);
  } catch (const std::exception& failure) {
    // Memory is now ahead of the disk. Agents will reconnect and say again what they have.
    const Unavailable reason("the coordinator cannot store anything: {}", failure.what());
    Reset(reason);
    for (const Event& event : events) event.done(reason);
    throw;
  }
  for (const auto& effect : std::exchange(live_->after_commit, {})) effect();
  for (size_t i = 0; i < events.size(); ++i) events[i].done(refusals[i]);
  return {.ended_jobs = std::exchange(live_->ended_jobs, {}), .readings = std::exchange(live_->readings, {})};
}

void EventLoop::Reset(const Error& reason) {
  if (!live_) return;
  for (const auto& [agent, session] : live_->sessions) session.link->Close(reason);
  live_.reset();
}

void EventLoop::Begin() {
  if (db_.InTransaction()) db_.Execute("ROLLBACK");
  db_.Execute("BEGIN");
  const bool is_fresh = !live_;
  if (is_fresh) live_ = std::make_unique<Live>(db_, timeouts_, [this] { return machine_.NewAttemptId(); });
  live_->now = machine_.Now();
  live_->steady_now = machine_.SteadyNow();
  if (is_fresh) {
    live_->private_folders = private_folders_;
    last_tick_ = live_->steady_now;
    Recover(*live_);
  }
}

// Returns the event's refusal, if it made one.
std::optional<Error> EventLoop::Apply(const Event& event) {
  Transaction tx(*live_);
  const size_t earlier_effects = live_->after_commit.size();
  std::optional<Error> refusal = db_.Try([&] { event.apply(tx); });
  if (!refusal) return std::nullopt;
  if (tx.has_changed_memory()) throw Error(*refusal);
  live_->after_commit.resize(earlier_effects);
  if (refusal->code() == absl::StatusCode::kInternal) log::Error("{}", refusal->what());
  return refusal;
}

void EventLoop::Tick() {
  Live& live = *live_;
  // Time in which we were not listening does not count against the agents.
  if (live.steady_now - last_tick_ > std::max(timeouts_.lease_timeout / 2, 3 * kTickInterval)) {
    live.scheduler.RenewAll(live.steady_now);
  }
  last_tick_ = live.steady_now;
  ExpireLeases(live);
  ReviewStoppedAttempts(live);
  TimeOutJobs(live);
  AbandonStrandedStages(live);
}

}  // namespace harrow::engine
