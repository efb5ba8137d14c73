#include "coordinator/farm/event_loop.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/base/random.h"
#include "common/base/times.h"
#include "coordinator/farm/fleet.h"
#include "coordinator/farm/schedules.h"
#include "coordinator/store/migrations.h"
#include "coordinator/store/tokens.h"

namespace harrow::farm {
namespace {

constexpr absl::Duration kTickInterval = absl::Milliseconds(100);
constexpr absl::Duration kWaiterReviewInterval = absl::Milliseconds(500);

Error ShuttingDown() { return Unavailable("the coordinator is shutting down"); }

// Random, except that a run of them shares its first digits. A batch then writes a few pages of their index, and not
// one for each attempt.
std::function<AttemptId()> NewAttemptIds() {
  constexpr uint64_t kRun = 256;
  constexpr size_t kSharedDigits = 4;
  return [count = uint64_t{0}, shared = std::string()]() mutable {
    if (count++ % kRun == 0) shared = RandomHex(kSharedDigits);
    return shared + RandomHex(kAttemptIdDigits - kSharedDigits);
  };
}

// Returns the event's refusal, if it made one. What it had written by then is undone.
std::optional<Error> Apply(const Event& event, Live& live) {
  if (!event.may_refuse) {
    event.apply(live);
    return std::nullopt;
  }
  std::optional<Error> refusal;
  live.db.Execute("SAVEPOINT event");
  try {
    event.apply(live);
  } catch (const Error& error) {
    live.db.Execute("ROLLBACK TO event");
    refusal = error;
  }
  live.db.Execute("RELEASE event");
  return refusal;
}

}  // namespace

EventLoop::EventLoop(const fs::path& database, const Patience& patience, const store::Reserve& reserve, Meters& meters)
    : db_(store::OpenForWriting(database)), patience_(patience), reserve_(reserve), meters_(meters) {
  // On the caller's thread, so that a database that cannot be loaded stops the program from starting.
  Begin();
  Commit();
  thread_ = std::thread([this] { Run(); });
}

void EventLoop::Post(Event event) {
  std::unique_lock lock(mutex_);
  if (stopping_) {
    lock.unlock();
    event.done(ShuttingDown());
    return;
  }
  queue_.push_back(std::move(event));
  posted_.notify_one();
}

void EventLoop::AwaitJob(JobWait wait) {
  const JobId job = wait.job;
  const auto has_ended = std::make_shared<bool>(false);
  Post({.apply = [=](Live& live) { *has_ended = IsFinal(store::LoadJob(live.db, job).state); },
        .done =
            [this, has_ended, wait = std::move(wait)](const std::optional<Error>& error) {
              if (error || *has_ended) {
                wait.wake();
              } else {
                waiters_.emplace(wait.job, Waiter{.deadline = SteadyNow() + wait.timeout, .wait = wait});
              }
            }});
}

void EventLoop::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  posted_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void EventLoop::Run() {
  for (bool is_last = false; !is_last;) {
    std::vector<Event> events;
    {
      std::unique_lock lock(mutex_);
      posted_.wait_for(lock, absl::ToChronoMilliseconds(kTickInterval), [&] { return stopping_ || !queue_.empty(); });
      events.swap(queue_);
      is_last = stopping_;
    }
    RunBatch(events);
  }
  DropLiveState(ShuttingDown());
}

void EventLoop::RunBatch(const std::vector<Event>& events) {
  std::vector<std::optional<Error>> refusals;
  try {
    Live& live = Begin();
    for (const Event& event : events) refusals.push_back(Apply(event, live));
    if (live.steady_now - last_tick_ >= kTickInterval) Tick(live);
    AssignWork(live);
    Commit();
  } catch (const std::exception& failure) {
    // Memory is now ahead of the disk. Agents will reconnect and say again what they have.
    const Unavailable reason("the coordinator cannot store anything: {}", failure.what());
    if (std::exchange(last_failure_, reason.what()) != reason.what()) log::Error("{}", reason.what());
    meters_.CountFailedCommit();
    DropLiveState(reason);
    for (const Event& event : events) event.done(reason);
    return;
  }
  if (!events.empty()) last_failure_.clear();
  // Before the waiters are woken, since an event here may add one for a job that this batch ended.
  for (size_t i = 0; i < events.size(); ++i) events[i].done(refusals[i]);
  const std::vector<JobId> ended = std::exchange(live_->ended_jobs, {});
  std::erase_if(waiters_, [&](const auto& entry) {
    const bool is_due =
        entry.second.deadline <= live_->steady_now || std::ranges::find(ended, entry.first) != ended.end();
    if (is_due) entry.second.wait.wake();
    return is_due;
  });
}

Live& EventLoop::Begin() {
  if (db_.InTransaction()) db_.Execute("ROLLBACK");
  db_.Execute("BEGIN");
  const bool is_fresh = !live_;
  if (is_fresh) live_ = std::make_unique<Live>(db_, patience_, NewAttemptIds());
  live_->now = absl::FromUnixMillis(absl::ToUnixMillis(absl::Now()));
  live_->steady_now = SteadyNow();
  if (is_fresh) {
    last_tick_ = live_->steady_now;
    Recover(*live_);
  }
  return *live_;
}

void EventLoop::Tick(Live& live) {
  // Time in which we were not listening does not count against the agents.
  if (live.steady_now - last_tick_ > std::max(patience_.lease_timeout / 2, 3 * kTickInterval)) {
    live.scheduler.RenewAll(live.steady_now);
  }
  last_tick_ = live.steady_now;
  farm::Tick(live);
  // A schedule that finds no room stays due, and catches up as it would after an outage.
  if (!reserve_.Shortage()) FireSchedules(live);
  if (live.steady_now - last_review_ >= kWaiterReviewInterval) ReviewWaiters(live);
}

void EventLoop::ReviewWaiters(Live& live) {
  last_review_ = live.steady_now;
  for (auto& [job, waiter] : waiters_) {
    if (waiter.wait.has_left() || !store::FindToken(live.db, waiter.wait.secret)) waiter.deadline = live.steady_now;
  }
}

void EventLoop::Commit() {
  const bool has_written = db_.HasWritten();
  const absl::Time start = SteadyNow();
  db_.Execute("COMMIT");
  if (has_written) meters_.CountCommit(SteadyNow() - start, std::exchange(live_->readings, {}));
  for (const auto& effect : std::exchange(live_->after_commit, {})) effect();
}

void EventLoop::DropLiveState(const Error& reason) {
  if (live_) {
    for (const auto& [agent, session] : live_->sessions) session.link->Close(reason);
  }
  live_.reset();
  for (const auto& [job, waiter] : std::exchange(waiters_, {})) waiter.wait.wake();
}

}  // namespace harrow::farm
