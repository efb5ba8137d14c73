#include "coordinator/farm/settle.h"

#include <algorithm>

#include "coordinator/farm/estimates.h"
#include "coordinator/farm/triage.h"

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

void SettleTask(Live& live, const scheduler::Lease& lease, const store::AttemptRecord& attempt, TaskId task,
                const v1::Report& report) {
  const Hearing hearing(live.db, live.stages.at(lease.stage).standards, task);
  RerunOrConclude(live, lease.stage, task, hearing);
  const health::Sign sign = health::SignOf(report);
  WeighSign(live, lease, attempt,
            sign == health::Sign::kFailure && !hearing.WasSurprised() ? health::Sign::kNone : sign);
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
  store::AttemptRecord attempt = AttemptOf(live, lease);
  attempt.is_withdrawn = report.transient() && !report.lost_with_host() && !live.scheduler.IsOnline(lease.place.agent);
  if (report.first_case() > 0 && report.first_case() > store::CountCasesOf(live.db, attempt.row)) {
    report = ReportInPlaceOfAgent(live, lease, v1::OUTCOME_ERROR,
                                  "some of the attempt's cases never reached the coordinator");
  }
  store::FinishAttempt(live.db, attempt, report, live.now);
  if (lease.purpose == scheduler::Purpose::kTask) live.readings.outcomes.push_back(report.outcome());
  const std::string& agent = lease.place.agent;
  if (report.environment_missing() && lease.task &&
      live.scheduler.PreparationOf(lease.stage, agent) == scheduler::Preparation::kReady) {
    live.scheduler.SetPreparation(lease.stage, agent, scheduler::Preparation::kNone);
  }
  if (lease.purpose == scheduler::Purpose::kPrepare) {
    SettlePrepare(live, lease, report);
  } else if (lease.purpose == scheduler::Purpose::kControl) {
    WeighSign(live, lease, attempt, health::SignOf(report));
  } else if (lease.purpose == scheduler::Purpose::kTask && lease.task) {
    SettleTask(live, lease, attempt, *lease.task, report);
  } else {
    WeighProbe(live, lease, report);
  }
}

void SettleLostAttempt(Live& live, const scheduler::Lease& lease, const std::string& reason) {
  v1::Report report = ReportInPlaceOfAgent(live, lease, v1::OUTCOME_ERROR, reason);
  report.set_lost_with_host(true);
  SettleAttempt(live, lease, std::move(report));
}

void SettleWithdrawnAttempt(Live& live, const scheduler::Lease& lease, const std::string& reason) {
  SettleAttempt(live, lease, ReportInPlaceOfAgent(live, lease, v1::OUTCOME_ERROR, reason));
}

void RerunOrConclude(Live& live, StageId stage, TaskId task, const Hearing& hearing) {
  if (hearing.WantsRerun()) {
    live.scheduler.EnqueueRerun(stage, RerunOf(live.db, task));
  } else {
    hearing.Conclude();
  }
}

scheduler::Rerun RerunOf(store::Database& db, TaskId task) {
  const std::vector<store::AttemptRecord> attempts = store::AttemptsOf(db, task);
  scheduler::Rerun rerun = {.task = task, .last = {attempts.back().agent, attempts.back().device}};
  rerun.expected = ExpectedTime(store::ExpectedSeconds(db, task));
  rerun.is_alone = std::ranges::count_if(attempts, &store::AttemptRecord::is_lost) >= verdict::kLossesBeforeAlone;
  const auto answer = std::ranges::find_if(attempts.rbegin(), attempts.rend(), [](const store::AttemptRecord& attempt) {
    return !attempt.IsOpen() && !IsMissing(attempt.outcome) && !attempt.is_voided;
  });
  if (answer != attempts.rend()) {
    const store::AttemptContext context = store::ContextOf(db, answer->row);
    rerun.like = scheduler::FactsOf(answer->agent, context.labels, context.device);
  }
  return rerun;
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
    if (attempt.outcome == v1::OUTCOME_ERROR && !attempt.is_withdrawn) ++errors;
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
