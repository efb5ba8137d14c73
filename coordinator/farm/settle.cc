#include "coordinator/farm/settle.h"

#include <algorithm>

#include "coordinator/store/tasks.h"
#include "coordinator/verdict/task.h"

namespace harrow::farm {
namespace {

std::vector<verdict::Attempt> WithCases(store::Database& db, const std::vector<store::AttemptRecord>& records) {
  std::vector<verdict::Attempt> attempts;
  for (const store::AttemptRecord& record : records) {
    verdict::Attempt& attempt =
        attempts.emplace_back(verdict::Attempt{.outcome = record.outcome, .transient = record.transient});
    for (auto& [name, outcome] : store::CaseOutcomes(db, record.row)) {
      attempt.cases.push_back({std::move(name), outcome});
    }
  }
  return attempts;
}

void ConcludeTask(store::Database& db, TaskId task, const std::vector<store::AttemptRecord>& records,
                  const std::vector<verdict::Attempt>& attempts) {
  const verdict::Judgement judgement = verdict::Judge(attempts);
  const store::AttemptRecord& decisive = records[judgement.attempt];
  store::SetCaseVerdicts(db, decisive.row, judgement.cases);
  store::FinishTask(db, decisive.stage, task,
                    {.attempt = decisive.row,
                     .outcome = decisive.outcome,
                     .verdict = judgement.verdict,
                     .message = decisive.message});
}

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
  const std::vector<store::AttemptRecord> records = store::AttemptsOf(live.db, task);
  const std::vector<verdict::Attempt> attempts = WithCases(live.db, records);
  if (verdict::WantsRerun(attempts, live.stages.at(lease.stage).retries)) {
    live.scheduler.EnqueueRerun(lease.stage, task, lease.place);
  } else {
    ConcludeTask(live.db, task, records, attempts);
  }
}

void SettlePrepare(Live& live, const scheduler::Lease& lease, const v1::Report& report) {
  const ActiveStage& stage = live.stages.at(lease.stage);
  const std::string& agent = lease.place.agent;
  for (const auto& [package, version] : report.versions()) {
    store::RecordVersion(live.db, stage.job, agent, stage.suite.name() + '/' + package, version);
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

void CloseStage(Live& live, StageId stage, const std::string& reason) {
  if (live.stages.erase(stage) > 0) {
    for (const scheduler::Lease& lease : live.scheduler.RemoveStage(stage)) {
      store::FinishAttempt(live.db, AttemptOf(live, lease),
                           ReportInPlaceOfAgent(live, lease, v1::OUTCOME_NOT_RUN, reason), live.now);
      SendStop(live, lease.place.agent, lease.attempt);
    }
  }
  for (const TaskId task : store::StartedTasks(live.db, stage)) {
    const std::vector<store::AttemptRecord> records = store::AttemptsOf(live.db, task);
    if (!std::ranges::all_of(records, &store::AttemptRecord::transient)) {
      ConcludeTask(live.db, task, records, WithCases(live.db, records));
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
