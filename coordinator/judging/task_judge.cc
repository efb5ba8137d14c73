#include "coordinator/judging/task_judge.h"

#include <fmt/core.h>

#include <algorithm>

#include "coordinator/judging/absences.h"
#include "coordinator/judging/history.h"
#include "coordinator/store/cases/cases.h"
#include "coordinator/store/cases/losses.h"
#include "coordinator/store/history.h"
#include "coordinator/store/tasks.h"

namespace harrow::judging {

TaskJudge::TaskJudge(store::Database& db, const Criteria& criteria, TaskId task)
    : db_(db), criteria_(criteria), task_(task), records_(store::AttemptsOf(db, task)) {
  std::erase_if(records_, [](const store::AttemptRecord& record) { return record.is_voided; });
  if (records_.empty()) return;
  for (const store::AttemptRecord& record : records_) {
    attempts_.push_back({.outcome = record.outcome,
                         .transient = record.transient,
                         .cases = store::CasesOf(db, record.row),
                         .place = record.agent + '/' + record.device,
                         .is_lost = record.is_lost,
                         .is_withdrawn = record.is_withdrawn,
                         .asked_to_try_again_at = record.asked_to_try_again_at});
  }
  const auto first_answer = std::ranges::find_if_not(records_, IsMissing, &store::AttemptRecord::outcome);
  spec_ = store::LoadTask(db, task);
  background_ =
      BackgroundOf(db, criteria, spec_, first_answer == records_.end() ? records_.back() : *first_answer, attempts_);
}

bool TaskJudge::HasEvidence() const { return !std::ranges::all_of(attempts_, &verdict::Attempt::transient); }

bool TaskJudge::WantsRerun(absl::Duration try_again_for) const {
  return attempts_.empty() || verdict::WantsRerun(attempts_, criteria_.retries, try_again_for, background_);
}

bool TaskJudge::WasSurprised() const {
  if (attempts_.empty()) return false;
  const verdict::Attempt& last = attempts_.back();
  return last.outcome == v1::OUTCOME_ERROR || std::ranges::any_of(last.cases, [&](const v1::Case& row) {
           return IsFailure(row.outcome()) && verdict::Assess(row, background_).verdict == v1::VERDICT_NEW_FAILURE;
         });
}

void TaskJudge::Conclude() const {
  const verdict::Judgement judgement = verdict::Judge(attempts_, background_);
  const store::AttemptRecord& decisive = records_[judgement.attempt];
  const v1::Verdict worst = StoreCases(judgement);
  std::string message = decisive.message;
  if (decisive.is_lost && std::ranges::count_if(attempts_, &verdict::Attempt::is_lost) >= verdict::kMaxLosses) {
    message = fmt::format("stopped, because {} takes its host down, also when it runs alone; the last time, {}",
                          background_.model, message);
  }
  store::FinishTask(db_, decisive.stage, task_,
                    {.attempt = decisive.row, .outcome = decisive.outcome, .verdict = worst, .message = message});
  for (const std::string& cause : judgement.confirmed) store::CountReruns(db_, criteria_.run, cause, {.confirmed = 1});
  for (const std::string& cause : judgement.flaked) store::CountReruns(db_, criteria_.run, cause, {.flaked = 1});
  if (!criteria_.is_trial) store::AddToHistory(db_, task_);
}

// With the cases that the task should have had. Returns the worst verdict.
v1::Verdict TaskJudge::StoreCases(const verdict::Judgement& judgement) const {
  const int64_t attempt = records_[judgement.attempt].row;
  size_t number = 0;
  for (const verdict::Assessment& assessment : judgement.cases)
    store::SetCaseVerdict(db_, attempt, number++, assessment);
  v1::Case inferred;
  if (judgement.recovery) {
    inferred.set_outcome(v1::OUTCOME_PASS);
    store::AddInferredCase(db_, attempt, number++, inferred, *judgement.recovery);
  }
  const verdict::Absences absences =
      AbsencesOf(db_, criteria_, task_, {criteria_.suite.name(), spec_.model, spec_.variant},
                 attempts_[judgement.attempt].cases, background_.expected);
  inferred.set_outcome(v1::OUTCOME_NOT_RUN);
  inferred.set_message("its task stopped before it");
  for (const verdict::LostCase& unreached : absences.unreached) {
    inferred.set_name(unreached.name);
    store::AddInferredCase(db_, attempt, number++, inferred, {v1::VERDICT_MISSING});
  }
  store::PutLostCases(db_, task_, absences.lost);
  if (criteria_.has_several_tasks && !criteria_.lineage.IsEmpty()) {
    store::PutNewCases(db_, criteria_.run, task_, absences.added);
  }
  return absences.unreached.empty() ? judgement.verdict : verdict::Worse(judgement.verdict, v1::VERDICT_MISSING);
}

Ruling JudgeTask(store::Database& db, const Criteria& criteria, TaskId task, absl::Duration try_again_for) {
  const TaskJudge judge(db, criteria, task);
  const Ruling ruling = {.wants_rerun = judge.WantsRerun(try_again_for), .is_surprising = judge.WasSurprised()};
  if (!ruling.wants_rerun) judge.Conclude();
  return ruling;
}

}  // namespace harrow::judging
