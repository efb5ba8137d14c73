#include "coordinator/judging/task_judge.h"

#include <fmt/core.h>

#include <algorithm>

#include "coordinator/judging/history.h"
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
                         .is_withdrawn = record.is_withdrawn});
  }
  const auto first_answer = std::ranges::find_if_not(records_, IsMissing, &store::AttemptRecord::outcome);
  background_ = BackgroundOf(db, criteria, store::LoadTask(db, task),
                             first_answer == records_.end() ? records_.back() : *first_answer, attempts_);
}

bool TaskJudge::HasEvidence() const { return !std::ranges::all_of(attempts_, &verdict::Attempt::transient); }

bool TaskJudge::WantsRerun() const {
  return attempts_.empty() || verdict::WantsRerun(attempts_, criteria_.retries, background_);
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
  for (size_t number = 0; number < judgement.cases.size(); ++number) {
    store::SetCaseVerdict(db_, decisive.row, number, judgement.cases[number]);
  }
  std::string message = decisive.message;
  if (decisive.is_lost && std::ranges::count_if(attempts_, &verdict::Attempt::is_lost) >= verdict::kMaxLosses) {
    message = fmt::format("stopped, because {} takes its host down, also when it runs alone; the last time, {}",
                          background_.model, message);
  }
  store::FinishTask(
      db_, decisive.stage, task_,
      {.attempt = decisive.row, .outcome = decisive.outcome, .verdict = judgement.verdict, .message = message});
  for (const std::string& cause : judgement.confirmed) store::CountReruns(db_, criteria_.run, cause, {.confirmed = 1});
  for (const std::string& cause : judgement.flaked) store::CountReruns(db_, criteria_.run, cause, {.flaked = 1});
  if (!criteria_.is_trial) store::AddToHistory(db_, task_);
}

Ruling JudgeTask(store::Database& db, const Criteria& criteria, TaskId task) {
  const TaskJudge judge(db, criteria, task);
  const Ruling ruling = {.wants_rerun = judge.WantsRerun(), .is_surprising = judge.WasSurprised()};
  if (!ruling.wants_rerun) judge.Conclude();
  return ruling;
}

}  // namespace harrow::judging
