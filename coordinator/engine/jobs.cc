#include "coordinator/engine/jobs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "common/base/log.h"
#include "common/base/times.h"
#include "coordinator/engine/runs.h"
#include "coordinator/engine/tasks.h"
#include "coordinator/judging/run_judge.h"
#include "coordinator/planning/stage.h"
#include "coordinator/verdict/gate.h"

namespace harrow::engine {
namespace {

std::string ReasonsOfRuns(const store::JobRecord& job) {
  Names reasons;
  for (int run = 0; run < job.plan.runs_size(); ++run) {
    if (job.runs[run].state == v1::STATE_PASSED && !job.runs[run].HasRemarks()) continue;
    reasons.push_back(job.runs.size() == 1 ? job.runs[run].reason
                                           : job.plan.runs(run).id() + ": " + job.runs[run].reason);
  }
  return fmt::format("{}", fmt::join(reasons, ". "));
}

bool WaitsForStoppedAttempts(const Live& live, const store::JobRecord& job) {
  return !job.started_at && std::ranges::count(live.stopped_attempts, job.plan.concurrency_group(),
                                               &StoppedAttempt::concurrency_group) > 0;
}

void EndJob(Live& live, const store::JobRecord& job, const std::string& reason) {
  std::vector<v1::State> states;
  std::ranges::transform(job.runs, std::back_inserter(states), &store::RunRecord::state);
  const v1::State state = verdict::JudgeJob(states);
  // All of it may have been reused, and it counts as having run.
  if (!job.started_at && state == v1::STATE_PASSED) store::StartJob(live.db, job.id, live.now);
  store::FinishJob(live.db, job.id, state, reason, live.now);
  live.scheduler.ForgetEnvironments(job.id);
  live.deadlines.erase(job.id);
  live.ended_jobs.push_back(job.id);
  live.readings.endings.push_back(state);
  log::Info("job {} ({}) ended: {}", job.id, job.plan.name(), Word(state));

  if (job.plan.concurrency_group().empty()) return;
  const std::vector<JobId> waiting = store::UnfinishedJobsInGroup(live.db, job.plan.concurrency_group());
  if (!waiting.empty()) AdvanceJob(live, waiting.front());
}

void CutShort(Live& live, store::JobRecord& job, const std::string& reason) {
  for (int run = 0; run < job.plan.runs_size(); ++run) {
    if (!IsFinal(job.runs[run].state)) FinishRun(live, job, run, reason);
  }
  EndJob(live, job, ReasonsOfRuns(job));
}

}  // namespace

void AdmitJob(Live& live, const store::JobRecord& job) {
  log::Info("job {} ({}) submitted by {}", job.id, job.plan.name(), job.submitted_by);
  live.admitted_jobs.push_back(job.id);

  if (job.plan.cancel_in_progress() && !job.plan.concurrency_group().empty()) {
    for (const JobId other : store::UnfinishedJobsInGroup(live.db, job.plan.concurrency_group())) {
      if (other != job.id && store::LoadJob(live.db, other).MayBeCancelledBy(job.submitted_by, job.submitter_role)) {
        CancelJob(live, other, fmt::format("superseded by job {}", job.id));
      }
    }
  }
  AdvanceJob(live, job.id);
}

void AdvanceJob(Live& live, JobId id) {
  store::JobRecord job = store::LoadJob(live.db, id);
  if (IsFinal(job.state) || store::JobAheadInGroup(live.db, job) || WaitsForStoppedAttempts(live, job)) return;
  if (job.started_at) live.deadlines[id] = *job.started_at + planning::TimeoutOf(job.plan);

  const auto is_open = [](const store::RunRecord& run) { return !IsFinal(run.state); };
  // Runs can share an environment, so after a restart all must be back in the scheduler before any is judged.
  for (int run = 0; run < job.plan.runs_size(); ++run) {
    if (is_open(job.runs[run])) ReleaseRun(live, job, run);
  }
  const auto advance = [&](int run) {
    if (!is_open(job.runs[run])) return;
    ReleaseRun(live, job, run);
    FinishRunIfDone(live, job, run);
  };
  for (int run = 0; run < job.plan.runs_size(); ++run) {
    advance(run);
    if (const std::optional<int> old_side = planning::OldSideOf(job.plan, run)) advance(*old_side);
  }
  if (std::ranges::none_of(job.runs, is_open)) {
    EndJob(live, job, ReasonsOfRuns(job));
  } else if (judging::IsHopeless(live.db, job)) {
    CutShort(live, job, fmt::format("the job was stopped, as max_failures is {}", job.plan.max_failures()));
  }
}

void AdvanceAllJobs(Live& live) {
  for (const JobId job : store::UnfinishedJobs(live.db)) AdvanceJob(live, job);
}

void CancelJob(Live& live, JobId id, const std::string& reason) {
  store::JobRecord job = store::LoadJob(live.db, id);
  if (IsFinal(job.state)) return;
  for (int run = 0; run < job.plan.runs_size(); ++run) {
    store::RunRecord& record = job.runs[run];
    if (IsFinal(record.state)) continue;
    FinishRun(live, job, run, reason);
    record.state = v1::STATE_CANCELLED;
    record.reason = reason;
    store::UpdateRun(live.db, record);
  }
  EndJob(live, job, reason);
}

void ReviewStoppedAttempts(Live& live) {
  const auto is_gone = [&](const StoppedAttempt& attempt) { return !live.scheduler.Holds(attempt.agent, attempt.id); };
  if (std::erase_if(live.stopped_attempts, is_gone) > 0) AdvanceAllJobs(live);
}

void TimeOutJobs(Live& live) {
  const auto is_overdue = [&](const auto& entry) { return entry.second <= live.now; };
  for (auto overdue = live.deadlines.begin();
       (overdue = std::ranges::find_if(live.deadlines, is_overdue)) != live.deadlines.end();) {
    store::JobRecord job = store::LoadJob(live.db, overdue->first);
    CutShort(live, job, "the job timed out after " + HumanDuration(planning::TimeoutOf(job.plan)));
  }
}

void AbandonStrandedStages(Live& live) {
  std::vector<StageId> overdue;
  for (auto& [id, stage] : live.stages) {
    if (live.unhealthy.empty() || live.scheduler.IsDrained(id) || !live.scheduler.IsStranded(id)) {
      stage.stranded_since.reset();
    } else if (!stage.stranded_since) {
      stage.stranded_since = live.steady_now;
    } else if (live.steady_now - *stage.stranded_since >= live.timeouts.quarantine_wait) {
      overdue.push_back(id);
    }
  }
  for (const StageId id : overdue) {
    CloseStage(live, id,
               "every device that fits it was quarantined for " + HumanDuration(live.timeouts.quarantine_wait));
  }
  if (!overdue.empty()) AdvanceAllJobs(live);
}

}  // namespace harrow::engine
