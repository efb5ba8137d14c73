#include "coordinator/farm/settle.h"

#include <algorithm>

#include "coordinator/farm/judging.h"

namespace harrow::farm {
namespace {

store::AttemptRecord AttemptOf(Live& live, const scheduler::Lease& lease) {
  std::optional<store::AttemptRecord> attempt = store::FindAttempt(live.db, lease.attempt);
  if (!attempt) throw std::logic_error("lease " + lease.attempt + " has no attempt");
  return std::move(*attempt);
}

v1::Report ReportInPlaceOfAgent(Live& live, const scheduler::Lease& lease, v1::Outcome outcome,
                                const std::string& message) {
  v1::Report report;
  report.set_outcome(outcome);
  report.set_transient(outcome == v1::OUTCOME_ERROR);
  report.set_message(message);
  report.set_seconds(std::max(0.0, absl::ToDoubleSeconds(live.now - AttemptOf(live, lease).started_at)));
  return report;
}

void SettleTask(Live& live, const scheduler::Lease& lease, TaskId task, const v1::Report& report) {
  const std::string& agent = lease.place.agent;
  if (report.environment_missing() &&
      live.scheduler.PreparationOf(lease.stage, agent) == scheduler::Preparation::kReady) {
    live.scheduler.SetPreparation(lease.stage, agent, scheduler::Preparation::kNone);
  }
  const Hearing hearing(live.db, live.stages.at(lease.stage).standards, task);
  if (hearing.WantsRerun()) {
    EnqueueRerun(live, lease.stage, task);
  } else {
    hearing.Conclude();
  }
}

void SettlePrepare(Live& live, const scheduler::Lease& lease, const v1::Report& report) {
  const ActiveStage& stage = live.stages.at(lease.stage);
  const std::string& agent = lease.place.agent;
  for (const auto& [package, version] : report.versions()) {
    store::RecordVersion(live.db, stage.job, agent, stage.standards.suite.name() + '/' + package, version);
  }
  live.scheduler.SetPreparation(
      lease.stage, agent, PreparationAfter(store::PreparesOf(live.db, stage.job, stage.setup.environment), agent));
}

}  // namespace

void SettleAttempt(Live& live, const scheduler::Lease& lease, v1::Report report) {
  const store::AttemptRecord attempt = AttemptOf(live, lease);
  if (report.first_case() > store::CountCasesOf(live.db, attempt.row)) {
    report = ReportInPlaceOfAgent(live, lease, v1::OUTCOME_ERROR,
                                  "some of the attempt's cases never reached the coordinator");
  }
  store::FinishAttempt(live.db, attempt, report, live.now);
  if (lease.task) {
    SettleTask(live, lease, *lease.task, report);
  } else {
    SettlePrepare(live, lease, report);
  }
}

void SettleLostAttempt(Live& live, const scheduler::Lease& lease, const std::string& reason) {
  SettleAttempt(live, lease, ReportInPlaceOfAgent(live, lease, v1::OUTCOME_ERROR, reason));
}

void EnqueueRerun(Live& live, StageId stage, TaskId task) {
  const std::vector<store::AttemptRecord> attempts = store::AttemptsOf(live.db, task);
  const auto answer =
      std::ranges::find_if_not(attempts.rbegin(), attempts.rend(), IsMissing, &store::AttemptRecord::outcome);
  const store::AttemptRecord& last = attempts.back();
  scheduler::Rerun rerun = {.task = task, .last = {last.agent, last.device}};
  if (answer != attempts.rend()) {
    const store::AttemptContext context = store::ContextOf(live.db, answer->row);
    rerun.like = scheduler::FactsOf(answer->agent, context.labels, context.device);
  }
  live.scheduler.EnqueueRerun(stage, std::move(rerun));
}

void CloseStage(Live& live, StageId stage, const std::string& reason) {
  if (const auto active = live.stages.extract(stage)) {
    for (const scheduler::Lease& lease : live.scheduler.RemoveStage(stage)) {
      store::FinishAttempt(live.db, AttemptOf(live, lease),
                           ReportInPlaceOfAgent(live, lease, v1::OUTCOME_NOT_RUN, reason), live.now);
      SendStop(live, lease.place.agent, lease.attempt);
    }
    for (const TaskId task : store::StartedTasks(live.db, stage)) {
      if (const Hearing hearing(live.db, active.mapped().standards, task); hearing.HasEvidence()) hearing.Conclude();
    }
  }
  store::AbandonTasks(live.db, stage, reason);
}

scheduler::Preparation PreparationAfter(const std::vector<store::AttemptRecord>& attempts, const std::string& agent) {
  auto preparation = scheduler::Preparation::kNone;
  int errors = 0;
  for (const store::AttemptRecord& attempt : attempts) {
    if (attempt.agent != agent) continue;
    if (attempt.outcome == v1::OUTCOME_ERROR) ++errors;
    if (IsFailure(attempt.outcome)) return scheduler::Preparation::kFailed;
    if (errors >= verdict::kMaxTransientErrors) return scheduler::Preparation::kGivenUp;
    preparation = attempt.outcome == v1::OUTCOME_PASS ? scheduler::Preparation::kReady : scheduler::Preparation::kNone;
  }
  return preparation;
}

void SendStop(Live& live, const std::string& agent, const AttemptId& attempt) {
  v1::WorkResponse message;
  message.mutable_stop()->set_attempt_id(attempt);
  live.Send(agent, std::move(message));
}

}  // namespace harrow::farm
