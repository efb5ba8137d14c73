#include "coordinator/query/forecast.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "common/base/times.h"
#include "coordinator/judging/prepare_judge.h"
#include "coordinator/judging/reruns.h"
#include "coordinator/planning/estimates.h"
#include "coordinator/planning/placement.h"
#include "coordinator/planning/stage.h"
#include "coordinator/scheduler/backlog.h"
#include "coordinator/scheduler/pace.h"
#include "coordinator/scheduler/rehearsal.h"
#include "coordinator/scheduler/selector.h"
#include "coordinator/scheduler/work.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/durations.h"
#include "coordinator/store/tasks.h"

namespace harrow::query {
namespace {

using scheduler::kUnknownTime;

constexpr size_t kMaxRehearsedLeases = 20'000;
// Each idle device looks at every rerun whenever one ends. The others are played as first attempts.
constexpr size_t kMaxRehearsedReruns = 50;
// However many watch the same jobs, their forecasts take about a fiftieth of one core.
constexpr int kRestPerEffort = 50;
// For work of which nothing is known, where it stands in the way of another job.
constexpr absl::Duration kBlindGuess = absl::Minutes(1);
// After every job that is stored.
constexpr JobId kDryRun = std::numeric_limits<JobId>::max();

uint32_t EstimatedTasks(const plan::Workload& workload) {
  return std::accumulate(workload.tasks().begin(), workload.tasks().end(), 0U);
}

scheduler::Size SizeOfGroup(const plan::Workload& workload, int group) {
  return workload.sizes().empty() ? scheduler::Size() : scheduler::Size::From(workload.sizes(group));
}

double CardSeconds(const plan::Workload& workload) {
  double sum = 0;
  for (int i = 0; i < workload.tasks_size(); ++i) {
    sum += static_cast<double>(workload.seconds(i)) * workload.tasks(i) * SizeOfGroup(workload, i).devices;
  }
  return sum;
}

double MeanSeconds(const plan::Workload& workload) {
  return std::inner_product(workload.tasks().begin(), workload.tasks().end(), workload.seconds().begin(), 0.0) /
         EstimatedTasks(workload);
}

// The stage's workload less its first `started` tasks.
std::vector<scheduler::Waiting> WaitingTasks(const plan::StagePlan& stage, uint32_t started) {
  std::vector<scheduler::Waiting> tasks;
  TaskId number = 0;
  const auto add = [&](uint32_t count, absl::Duration expected, const scheduler::Size& size) {
    const uint32_t skipped = std::min(count, started);
    started -= skipped;
    for (uint32_t i = skipped; i < count; ++i) tasks.push_back({++number, expected, size});
  };
  const plan::Workload& workload = stage.workload();
  uint32_t unestimated = stage.tasks() - EstimatedTasks(workload);
  for (const auto& [devices, count] : workload.unestimated_wide_tasks()) {
    add(count, kUnknownTime, {.devices = devices});
    unestimated -= count;
  }
  add(unestimated, kUnknownTime, {});
  for (int i = 0; i < workload.tasks_size(); ++i) {
    add(workload.tasks(i), absl::Seconds(workload.seconds(i)), SizeOfGroup(workload, i));
  }
  return tasks;
}

// Turns the unfinished jobs into a Rehearsal. Its stages are numbered afresh, since a dry run's have no ids.
class Script {
 public:
  Script(store::Database& db, absl::Time now) : db_(db), now_(now), devices_(planning::WorkingDevices(db)) {
    for (store::OpenAttempt& attempt : store::OpenAttempts(db)) {
      running_[attempt.stage].push_back(std::move(attempt));
    }
  }

  // Oldest first.
  void Add(store::JobRecord job) {
    Entry& entry = jobs_[job.id == 0 ? kDryRun : job.id];
    entry.timeout = planning::TimeoutOf(job.plan);
    entry.started_at = job.started_at;
    const std::string& group = job.plan.concurrency_group();
    std::vector<StageId> ahead_in_group;
    if (const auto ahead = last_of_group_.find(group); ahead != last_of_group_.end()) {
      ahead_in_group = ahead->second->stages;
      entry.is_foreseeable = ahead->second->is_foreseeable;
    }
    if (!group.empty()) last_of_group_[group] = &entry;

    std::map<std::string, std::vector<StageId>> stages_of_runs;
    for (int run = 0; run < job.plan.runs_size(); ++run) {
      const plan::RunPlan& plan = job.plan.runs(run);
      if (IsFinal(job.runs[run].state)) continue;
      if (job.runs[run].arch.empty()) {
        const Names archs = scheduler::ArchitecturesFor(plan.runner(), devices_);
        if (!archs.empty()) job.runs[run].arch = archs.front();
      }
      std::vector<StageId> after = ahead_in_group;
      for (const std::string& need : plan.needs()) std::ranges::copy(stages_of_runs[need], std::back_inserter(after));
      for (int position = 0; position < plan.stages_size(); ++position) {
        AddStage(job, run, position, entry).after = after;
        stages_of_runs[plan.id()].push_back(entry.stages.back());
      }
    }
  }

  Finishes Play(absl::Duration ageing) && {
    Finishes finishes;
    for (const auto& [id, job] : jobs_) finishes[id] = std::nullopt;
    if (std::ranges::none_of(jobs_, [](const auto& job) { return job.second.is_foreseeable; })) return finishes;
    for (scheduler::DeviceFacts& device : devices_) {
      rehearsal_.hosts[device.facts.at("agent")].push_back(std::move(device));
    }
    for (const auto& [id, job] : jobs_) {
      if (job.started_at) {
        rehearsal_.deadlines.emplace(std::max(*job.started_at + job.timeout - now_, absl::ZeroDuration()), id);
      } else {
        rehearsal_.timeouts[id] = job.timeout;
      }
    }
    rehearsal_.ageing = ageing;
    rehearsal_.max_leases = kMaxRehearsedLeases;
    rehearsal_.length = [this](const scheduler::Lease& lease) {
      if (lease.expected != kUnknownTime) return lease.expected;
      return lease.task ? guesses_.at(lease.stage) : absl::ZeroDuration();
    };
    const scheduler::Timetable timetable = scheduler::Play(std::move(rehearsal_));
    for (const auto& [id, job] : jobs_) {
      if (job.is_foreseeable) finishes[id] = FinishIn(timetable, job);
    }
    return finishes;
  }

 private:
  struct Entry {
    std::vector<StageId> stages;
    bool is_foreseeable = true;
    std::optional<absl::Time> started_at;
    absl::Duration timeout;
  };

  std::optional<Finish> FinishIn(const scheduler::Timetable& timetable, const Entry& job) const {
    absl::Time start = job.started_at.value_or(absl::InfiniteFuture());
    absl::Time end = now_;
    for (const StageId stage : job.stages) {
      if (!timetable.ends.contains(stage)) return std::nullopt;
      if (timetable.starts.contains(stage)) start = std::min(start, now_ + timetable.starts.at(stage));
      end = std::max(end, now_ + timetable.ends.at(stage));
    }
    // Work that was spread and not played can end later than this.
    const absl::Time deadline = start + job.timeout;
    return Finish{.at = std::min(end, deadline), .is_by_timeout = end >= deadline};
  }

  scheduler::Rehearsal::Part& AddStage(const store::JobRecord& job, int run, int position, Entry& entry) {
    const plan::StagePlan& plan = job.plan.runs(run).stages(position);
    const StageId stored = job.id == 0 ? 0 : job.runs[run].stages[position];
    scheduler::Rehearsal::Part& part = rehearsal_.parts.emplace_back();
    part.spec = planning::SpecOf(db_, job, run, position, planning::SetUpStage(job, run, position));
    part.spec.id = entry.stages.emplace_back(std::ssize(rehearsal_.parts));
    if (job.id == 0) part.spec.job = kDryRun;
    if (!part.spec.environment.empty()) {
      const auto prepares = store::PreparesOf(db_, job.id, part.spec.environment);
      for (const store::AttemptRecord& attempt : prepares) {
        // A forecast takes an outage to end in time.
        part.preparations.try_emplace(attempt.agent,
                                      judging::PreparationAfter(prepares, attempt.agent, absl::InfiniteDuration()));
      }
    }

    v1::Tally tally;
    store::AddTally(db_, stored, tally);
    const std::optional<double> guess = GuessFor(plan, stored, tally.finished());
    if (!guess && (tally.finished() < plan.tasks() || plan.has_discovery())) entry.is_foreseeable = false;
    guesses_[part.spec.id] = guess ? absl::Seconds(*guess) : kBlindGuess;
    const scheduler::Pace pace = PaceOf(job.id, stored, tally.finished());
    uint32_t started = tally.finished();
    for (const store::OpenAttempt& attempt : running_[stored]) {
      rehearsal_.running.push_back(LeaseFor(attempt, part.spec, pace));
      if (attempt.task) ++started;
    }
    part.reruns = WaitingReruns(stored, pace);
    started += part.reruns.size();
    // Only tasks of one size start in the order of their estimates. Reading which have takes much longer.
    const bool is_mixed = !plan.workload().sizes().empty() || !plan.workload().unestimated_wide_tasks().empty() ||
                          plan.has_start_up_seconds();
    part.tasks = is_mixed && stored != 0 && !plan.has_discovery() ? planning::UnstartedTasks(db_, stored)
                                                                  : WaitingTasks(plan, started);
    for (scheduler::Waiting& task : part.tasks) task.expected = pace.Correct(task.expected);
    return part;
  }

  // They may wait for a busy device while the one that they had stands idle.
  std::vector<scheduler::Rerun> WaitingReruns(StageId stored, const scheduler::Pace& pace) {
    std::vector<scheduler::Rerun> reruns;
    for (const TaskId task : store::StartedTasks(db_, stored)) {
      if (reruns_ == kMaxRehearsedReruns) break;
      if (!store::LoadTask(db_, task).RunsModel() || store::TurnsOf(db_, task).back().IsOpen()) continue;
      scheduler::Rerun& rerun = reruns.emplace_back(judging::RerunOf(db_, task));
      rerun.expected = pace.Correct(rerun.expected);
      ++reruns_;
    }
    return reruns;
  }

  scheduler::Pace PaceOf(JobId job, StageId stored, uint32_t finished) {
    std::vector<scheduler::Pace::Sample> ended;
    if (finished > 0) {
      for (const auto& [expected, seconds] : store::EstimatesAndTimes(db_, job, stored)) {
        ended.push_back({expected, seconds});
      }
    }
    std::vector<scheduler::Pace::Sample> running;
    for (const store::OpenAttempt& attempt : running_[stored]) {
      const double expected = attempt.expected_seconds.value_or(0);
      if (expected > 0) running.push_back({expected, absl::ToDoubleSeconds(now_ - attempt.started_at)});
    }
    return {std::move(ended), running};
  }

  // For the tasks that have no estimate: as their like have done so far, or else as the stage's others.
  std::optional<double> GuessFor(const plan::StagePlan& plan, StageId stored, uint32_t finished) const {
    const uint32_t estimated = EstimatedTasks(plan.workload());
    if (finished > 0 && estimated < plan.tasks()) {
      if (const std::optional<double> seconds = store::SecondsOfUnestimated(db_, stored)) return seconds;
    }
    return estimated == 0 ? std::nullopt : std::optional(MeanSeconds(plan.workload()));
  }

  scheduler::Lease LeaseFor(const store::OpenAttempt& attempt, const scheduler::StageSpec& spec,
                            const scheduler::Pace& pace) const {
    absl::Duration expected = attempt.task ? pace.Correct(planning::ExpectedTime(attempt.expected_seconds))
                                           : spec.PrepareTimeOn(attempt.agent);
    if (expected == kUnknownTime) expected = attempt.task ? guesses_.at(spec.id) : absl::ZeroDuration();
    return {.attempt = attempt.attempt,
            .stage = spec.id,
            .task = attempt.task,
            .place = {attempt.agent, attempt.device},
            .purpose = attempt.task ? scheduler::Purpose::kTask : scheduler::Purpose::kPrepare,
            .expected = scheduler::TimeLeft(expected, now_ - attempt.started_at),
            .peers = attempt.peers,
            .share = attempt.share ? std::optional(scheduler::Share::From(*attempt.share)) : std::nullopt,
            .portion = scheduler::kWholeDevice * (1 + std::ssize(attempt.peers))};
  }

  store::Database& db_;
  absl::Time now_;
  planning::Devices devices_;
  std::map<StageId, std::vector<store::OpenAttempt>> running_;
  std::map<JobId, Entry> jobs_;
  std::map<std::string, const Entry*> last_of_group_;
  std::map<StageId, absl::Duration> guesses_;
  size_t reruns_ = 0;
  scheduler::Rehearsal rehearsal_;
};

Finishes Foresee(store::Database& db, absl::Duration ageing, const store::JobRecord* dry_run) {
  Script script(db, absl::Now());
  for (const JobId id : store::UnfinishedJobs(db)) {
    store::JobRecord job = store::LoadJob(db, id);
    const std::string& group = job.plan.concurrency_group();
    const bool would_be_cancelled = dry_run != nullptr && dry_run->plan.cancel_in_progress() && !group.empty() &&
                                    group == dry_run->plan.concurrency_group();
    if (!would_be_cancelled) script.Add(std::move(job));
  }
  if (dry_run != nullptr) script.Add(*dry_run);
  return std::move(script).Play(ageing);
}

}  // namespace

void Forecaster::AddForecast(store::Database& db, const store::JobRecord& record, v1::Job& job) {
  v1::Forecast& forecast = *job.mutable_forecast();
  for (const plan::RunPlan& run : record.plan.runs()) {
    for (const plan::StagePlan& stage : run.stages()) {
      forecast.set_card_seconds(forecast.card_seconds() + CardSeconds(stage.workload()));
      forecast.set_unestimated_tasks(forecast.unestimated_tasks() + stage.tasks() - EstimatedTasks(stage.workload()));
    }
  }
  const std::optional<Finish> finish = FinishOf(db, record);
  if (!finish) return;
  *forecast.mutable_finish_at() = ToProto(finish->at);
  if (finish->is_by_timeout && job.reason().empty()) {
    job.set_reason(fmt::format("expected to reach its timeout of {} with tasks left",
                               HumanDuration(planning::TimeoutOf(record.plan))));
  }
}

std::optional<Finish> Forecaster::FinishOf(store::Database& db, const store::JobRecord& job) {
  if (job.id == 0) return Foresee(db, ageing_, &job).at(kDryRun);
  const std::lock_guard lock(mutex_);
  if (const absl::Time start = SteadyNow(); start >= stale_at_ || !finishes_.contains(job.id)) {
    finishes_ = Foresee(db, ageing_, nullptr);
    stale_at_ = start + kRestPerEffort * (SteadyNow() - start);
  }
  return finishes_[job.id];
}

}  // namespace harrow::query
