#include "coordinator/query/waiting.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <span>

#include "common/base/text.h"
#include "coordinator/judging/reuse.h"
#include "coordinator/planning/stage.h"
#include "coordinator/query/pools.h"
#include "coordinator/scheduler/work.h"
#include "coordinator/store/agents.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/durations.h"
#include "coordinator/store/tasks.h"

namespace harrow::query {
namespace {

// "job 3", or "jobs 3, 4, 5 and 2 more".
std::string JobsPhrase(const Names& jobs) {
  constexpr size_t kMaxNamed = 3;
  if (jobs.size() == 1) return "job " + jobs.front();
  const size_t listed = std::min(jobs.size() - 1, kMaxNamed);
  const size_t rest = jobs.size() - listed;
  return fmt::format("jobs {} and {}", fmt::join(std::span(jobs).first(listed), ", "),
                     rest == 1 ? jobs.back() : fmt::format("{} more", rest));
}

// Whether a task of the job waits for nothing but a device, and one of these would do.
bool WantsAnyOf(store::Database& db, const store::JobRecord& job, const planning::Devices& devices,
                const std::vector<store::OpenAttempt>& attempts) {
  if (store::JobAheadInGroup(db, job)) return false;
  for (int run = 0; run < job.plan.runs_size(); ++run) {
    const store::RunRecord& record = job.runs[run];
    if (IsFinal(record.state) || !planning::HavePrerequisitesPassed(job, run)) continue;
    v1::Tally tally;
    for (const StageId stage : record.stages) store::AddTally(db, stage, tally);
    const size_t running = std::ranges::count_if(
        attempts, [&](const auto& o) { return o.task && std::ranges::count(record.stages, o.stage) > 0; });
    const scheduler::Selector runner = scheduler::PinnedTo(record.arch, job.plan.runs(run).runner());
    if (tally.finished() + running < planning::TaskCount(job.plan.runs(run)) &&
        std::ranges::any_of(devices, [&](const auto& device) { return scheduler::Matches(runner, device); })) {
      return true;
    }
  }
  return false;
}

std::set<JobId> HoldersOf(const std::set<scheduler::Place>& places, const std::vector<store::OpenAttempt>& attempts) {
  std::set<JobId> jobs;
  for (const store::OpenAttempt& attempt : attempts) {
    for (const scheduler::Place& place : scheduler::PlacesOf({attempt.agent, attempt.device}, attempt.peers)) {
      if (places.contains(place)) jobs.insert(attempt.job);
    }
  }
  return jobs;
}

Names ReserversOf(store::Database& db, const std::set<scheduler::Place>& places) {
  std::set<std::string> jobs;
  for (const store::AgentRecord& agent : store::Agents(db)) {
    for (const auto& [device, task] : agent.reservations) {
      if (places.contains({agent.name, device})) jobs.insert(std::to_string(store::JobOf(db, task)));
    }
  }
  return {jobs.begin(), jobs.end()};
}

}  // namespace

Waiting RunWaits::Of(int run) {
  if (const std::optional<JobId> ahead = store::JobAheadInGroup(db_, job_)) {
    return {v1::WAIT_CONCURRENCY_GROUP, fmt::format("waiting for job {} of its concurrency group", *ahead)};
  }
  for (const auto& [id, need] : planning::PrerequisitesOf(job_, run)) {
    if (need->state != v1::STATE_PASSED) return {v1::WAIT_NEEDED_RUN, "waiting for run " + id};
  }
  if (const std::optional<std::string> other = planning::RunTakingTurnsWith(job_, run)) {
    return {v1::WAIT_NEEDED_RUN, "its tasks run in turns with those of run " + *other};
  }
  for (int position = 0; position < job_.plan.runs(run).stages_size(); ++position) {
    if (const std::optional<JobId> other = judging::JobWithEqualStage(db_, job_, run, position)) {
      return {v1::WAIT_EQUAL_RUN, fmt::format("waiting to reuse an equal run of job {}", *other)};
    }
  }
  const std::string& arch = job_.runs[run].arch;
  const scheduler::Selector& asked = job_.plan.runs(run).runner();
  const scheduler::Selector runner = arch.empty() ? asked : scheduler::PinnedTo(arch, asked);
  if (working_.empty()) working_ = planning::WorkingDevices(db_);
  if (!scheduler::ArchitecturesFor(runner, working_).empty()) {
    if (const std::optional<Waiting> waiting = ForEnoughDevices(run, runner)) return *waiting;
    const std::optional<store::AttemptRecord> last = store::LatestAttemptOf(db_, job_.id, job_.runs[run].id);
    if (last && last->asked_to_try_again_at) return {v1::WAIT_PAUSE, "pausing after " + last->message};
    return {v1::WAIT_FREE_DEVICE, ForDevices(runner)};
  }
  if (const auto reason = WaitForPool(db_, runner, job_.plan.runs(run), {})) return {v1::WAIT_POOL, *reason};
  return {v1::WAIT_AGENT, "waiting for an agent: " + WhyNoAgent(runner)};
}

// If its next task needs more than one device of any size.
std::optional<Waiting> RunWaits::ForEnoughDevices(int run, const scheduler::Selector& runner) const {
  const std::vector<StageId>& stages = job_.runs[run].stages;
  for (const store::AgentRecord& agent : store::Agents(db_)) {
    for (const auto& [device, task] : agent.reservations) {
      if (std::ranges::count(stages, store::StageOf(db_, task)) == 0) continue;
      const size_t devices =
          std::ranges::count_if(agent.reservations, [&, id = task](const auto& r) { return r.second == id; });
      return {
          {v1::WAIT_FREE_DEVICE, fmt::format("waiting for {} of {}, reserved for {}, to come free",
                                             Count(devices, "device"), agent.name, store::LoadTask(db_, task).model)}};
    }
  }
  for (const StageId stage : stages) {
    const std::optional<store::QueuedTask> task = store::FirstUnfinishedTask(db_, stage);
    if (!task) continue;
    const scheduler::Size size = scheduler::Size::From(task->size);
    const std::string shortfall = planning::ExplainShortfall(runner, size, working_);
    if (shortfall.empty()) continue;
    if (const auto reason = WaitForPool(db_, runner, job_.plan.runs(run), size)) return {{v1::WAIT_POOL, *reason}};
    const bool would_fit = planning::ExplainShortfall(runner, size, planning::KnownDevices(db_)).empty();
    return {{v1::WAIT_AGENT,
             fmt::format("waiting for an agent: {} needs {}{}", store::LoadTask(db_, task->id).model, shortfall,
                         would_fit ? "; more are offline, quarantined or resting (see `harrow agents`)" : "")}};
  }
  return std::nullopt;
}

std::string RunWaits::ForDevices(const scheduler::Selector& runner) const {
  planning::Devices fitting;
  std::set<scheduler::Place> places;
  for (const scheduler::DeviceFacts& device : working_) {
    if (!scheduler::Matches(runner, device)) continue;
    fitting.push_back(device);
    places.insert({device.facts.at("agent"), device.id});
  }
  const std::vector<store::OpenAttempt> attempts = store::OpenAttempts(db_);
  const std::set<JobId> holders = HoldersOf(places, attempts);
  const Names reservers = ReserversOf(db_, places);
  Names ahead;
  Names busy_with;
  for (const JobId id : store::UnfinishedJobs(db_)) {
    if (id == job_.id) continue;
    const store::JobRecord other = store::LoadJob(db_, id);
    if (other.plan.priority() > job_.plan.priority() && WantsAnyOf(db_, other, fitting, attempts)) {
      ahead.push_back(fmt::format("{} (priority {})", id, other.plan.priority()));
    }
    if (holders.contains(id)) busy_with.push_back(std::to_string(id));
  }
  if (!ahead.empty()) return "waiting for a free device, behind " + JobsPhrase(ahead);
  if (!reservers.empty()) {
    return "waiting for a free device: those that fit are busy, or reserved for " + JobsPhrase(reservers);
  }
  if (!busy_with.empty()) return "waiting for a free device: those that fit are busy with " + JobsPhrase(busy_with);
  return holders.empty() ? "waiting for a free device" : "waiting for a free device, behind the job's other runs";
}

std::string RunWaits::WhyNoAgent(const scheduler::Selector& runner) const {
  if (!scheduler::ArchitecturesFor(runner, planning::OnlineDevices(db_)).empty()) {
    return "the devices that fit are quarantined, occupied, draining or paused (see `harrow agents`)";
  }
  const planning::Devices known = planning::KnownDevices(db_);
  return scheduler::ArchitecturesFor(runner, known).empty() ? planning::ExplainNoFit(runner, known)
                                                            : "those that fit are offline";
}

}  // namespace harrow::query
