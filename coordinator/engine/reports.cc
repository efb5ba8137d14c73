#include "coordinator/engine/reports.h"

#include "common/base/log.h"
#include "coordinator/engine/attempts.h"
#include "coordinator/engine/device_health.h"
#include "coordinator/engine/devices.h"
#include "coordinator/engine/jobs.h"
#include "coordinator/engine/preparations.h"
#include "coordinator/engine/runs.h"
#include "coordinator/engine/tasks.h"
#include "coordinator/judging/old_sides.h"
#include "coordinator/judging/steps.h"
#include "coordinator/judging/task_judge.h"
#include "coordinator/planning/estimates.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/cases/cases.h"

namespace harrow::engine {
namespace {

using scheduler::Lease;
using scheduler::Preparation;
using scheduler::Purpose;

bool IsOfAnotherJob(const Live& live, const Lease& lease) {
  const ActiveStage& stage = live.stages.at(lease.stage);
  return lease.old_side && stage.old_sides.at(lease.old_side->stage).job != stage.job;
}

store::AttemptRecord Record(Live& live, const Lease& lease, const v1::Report& report) {
  store::AttemptRecord attempt = AttemptOf(live, lease);
  if (report.first_case() > 0 && report.first_case() > store::CountCasesOf(live.db, attempt.row)) {
    throw DataLoss("some of the attempt's cases never reached the coordinator");
  }
  attempt.is_withdrawn = report.transient() && !report.lost_with_host() && !live.scheduler.IsOnline(attempt.agent);
  store::FinishAttempt(live.db, attempt, report, live.now);
  if (lease.purpose == Purpose::kPrepare && !IsOfAnotherJob(live, lease)) {
    const std::string& suite = live.stages.at(lease.stage).criteria.suite.name();
    for (const auto& [package, version] : report.versions()) {
      store::RecordVersion(live.db, attempt.job, attempt.agent, fmt::format("{}/{}", suite, package), version);
    }
  }
  return attempt;
}

void FailIfVersionsMoved(Live& live, const Lease& lease, v1::Report& report) {
  if (lease.purpose != Purpose::kPrepare || !lease.old_side || !IsOfAnotherJob(live, lease)) return;
  const planning::StageCode& code = live.stages.at(lease.stage).old_sides.at(lease.old_side->stage);
  const std::string moved = judging::VersionThatMoved(live.db, code, Sorted(report.versions()));
  if (moved.empty()) return;
  report.set_outcome(v1::OUTCOME_FAIL);
  report.set_message(moved);
  report.clear_cases();
}

// Tells the scheduler what runs again, and where the host stands with the environment.
void Reschedule(Live& live, const Lease& lease, const v1::Report& report, const judging::Ruling& ruling) {
  if (lease.stage == 0) return;
  const std::string& agent = lease.place.agent;
  const JobId job = live.stages.at(lease.stage).job;
  const std::string& environment = EnvironmentOf(live, lease);
  const auto preparation = [&] { return live.scheduler.PreparationOf(job, environment, agent); };
  if (lease.purpose == Purpose::kPrepare) {
    UpdatePreparation(live, job, environment, agent);
    if (preparation() >= Preparation::kFailed) GiveUpOnOldSide(live, job, environment);
  }
  if (!lease.task) return;
  if (report.environment_missing() && preparation() == Preparation::kReady) {
    live.scheduler.SetPreparation(job, environment, agent, Preparation::kNone);
  }
  Requeue(live, lease.stage, *lease.task, ruling, true);
}

judging::Ruling Judge(Live& live, const Lease& lease, const store::AttemptRecord& attempt, const v1::Report& report) {
  if ((lease.purpose != Purpose::kTask && lease.purpose != Purpose::kOldSide) || !lease.task) return {};
  const ActiveStage& stage = live.stages.at(lease.stage);
  // If that task of the old side wants a rerun, it gets it once its run is released.
  if (attempt.task && attempt.task != lease.task && stage.old_side_criteria) {
    judging::JudgeTask(live.db, *stage.old_side_criteria, *attempt.task);
  }
  const bool is_measured = lease.purpose == Purpose::kTask && report.has_footprint();
  return (is_measured ? judging::JudgeMeasuredTask : judging::JudgeTask)(live.db, stage.criteria, *lease.task);
}

// Returns whether one of its tasks has ended with a new failure.
bool FollowStep(Live& live, Lease lease, const store::AttemptRecord& attempt, const v1::Report& report,
                const judging::StepRuling& step) {
  if (step.has_advanced) ReopenStage(live, lease.stage);
  if (attempt.kind != v1::ATTEMPT_KIND_BATCH) return false;
  for (const TaskId task : step.released) {
    live.scheduler.AddTask(lease.stage, planning::AsWaiting(store::AsQueued(live.db, task)));
  }
  // For the device's health, a task that surprised stands for the batch, since its rerun is the second opinion.
  judging::Ruling summary;
  for (const auto& [task, ruling] : step.judged) {
    Requeue(live, lease.stage, task, ruling, false);
    if (ruling.is_surprising) lease.task = task;
    summary.is_surprising |= ruling.is_surprising;
    summary.has_new_failure |= ruling.has_new_failure;
  }
  CarryOut(live, WeighAttempt(live, lease, attempt, report, summary), lease.stage);
  return summary.has_new_failure;
}

// Returns whether a task has ended with a new failure.
bool EndAttempt(Live& live, const Lease& lease, v1::Report report) {
  FailIfVersionsMoved(live, lease, report);
  store::AttemptRecord attempt;
  judging::StepRuling step;
  judging::Ruling ruling;
  const auto record_and_judge = [&] {
    attempt = Record(live, lease, report);
    if (attempt.IsStep()) {
      step = judging::JudgeStep(live.db, live.stages.at(lease.stage).criteria, attempt, report, live.now);
    }
    ruling = attempt.IsStep() ? step.own : Judge(live, lease, attempt, report);
  };
  // A report that cannot be stored becomes an error. Refusing it would only make its agent send it for ever.
  if (const std::optional<Error> failure = live.db.Try(record_and_judge)) {
    log::Error("the report of attempt {} from agent {} is not stored: {}", lease.attempt, lease.place.agent,
               failure->what());
    v1::Report error = ReportInPlaceOfAgent(live, lease, v1::OUTCOME_ERROR, failure->what());
    error.set_lost_with_host(report.lost_with_host());
    *error.mutable_troubles() = report.troubles();
    report = std::move(error);
    record_and_judge();
  }
  if (lease.purpose == Purpose::kTask) live.readings.outcomes.push_back(report.outcome());
  Reschedule(live, lease, report, ruling);
  if (attempt.IsStep()) return FollowStep(live, lease, attempt, report, step);
  CarryOut(live, WeighAttempt(live, lease, attempt, report, ruling), lease.stage);
  return ruling.has_new_failure;
}

void AdvanceJobsAfter(Live& live, const std::optional<Lease>& lease, const v1::Report& report, bool has_new_failure) {
  // A quarantine can leave any job without a host that has its environment.
  if (!report.troubles().empty() || (lease && lease->purpose == Purpose::kProbe)) {
    AdvanceAllJobs(live);
  } else if (lease && lease->stage != 0 &&
             (!lease->task || live.scheduler.IsDrained(lease->stage) || live.scheduler.IsUnpreparable(lease->stage) ||
              (has_new_failure && live.stages.at(lease->stage).has_max_failures))) {
    AdvanceJob(live, live.stages.at(lease->stage).job);
  }
}

}  // namespace

void OnReport(Live& live, const std::string& agent, const v1::Report& report) {
  v1::WorkResponse acknowledgement;
  acknowledgement.mutable_acknowledgement()->set_attempt_id(report.attempt_id());
  live.Send(agent, std::move(acknowledgement));

  const std::optional<Lease> lease =
      live.scheduler.Release(agent, report.attempt_id(), live.steady_now, report.footprint().excess_mib());
  const bool has_new_failure = lease && EndAttempt(live, *lease, report);
  // Also from an attempt that was stopped: what it left on its card is still there.
  CarryOut(live, WeighTroubles(live, agent, report.troubles()), lease ? lease->stage : 0);
  AdvanceJobsAfter(live, lease, report, has_new_failure);
}

void EndLostAttempt(Live& live, const Lease& lease, const std::string& reason) {
  v1::Report report = ReportInPlaceOfAgent(live, lease, v1::OUTCOME_ERROR, reason);
  report.set_lost_with_host(true);
  EndAttempt(live, lease, std::move(report));
}

void EndWithdrawnAttempt(Live& live, const Lease& lease, const std::string& reason) {
  EndAttempt(live, lease, ReportInPlaceOfAgent(live, lease, v1::OUTCOME_ERROR, reason));
}

}  // namespace harrow::engine
