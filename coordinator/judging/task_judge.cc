#include "coordinator/judging/task_judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "coordinator/judging/absences.h"
#include "coordinator/judging/footprints.h"
#include "coordinator/judging/history.h"
#include "coordinator/judging/metric_judge.h"
#include "coordinator/store/batches.h"
#include "coordinator/store/cases/cases.h"
#include "coordinator/store/cases/losses.h"
#include "coordinator/store/cases/measurements.h"
#include "coordinator/store/history.h"
#include "coordinator/store/tasks.h"

namespace harrow::judging {
namespace {

// With the cases that the task should have had.
void StoreCases(store::Database& db, const Conclusion& conclusion) {
  const int64_t attempt = conclusion.attempt.row;
  size_t number = 0;
  for (const verdict::Assessment& assessment : conclusion.judgement.cases) {
    store::SetCaseVerdict(db, attempt, number++, assessment);
  }
  v1::Case inferred;
  if (const std::optional<verdict::Assessment>& recovery = conclusion.judgement.recovery) {
    inferred.set_outcome(v1::OUTCOME_PASS);
    store::AddInferredCase(db, attempt, number++, inferred, *recovery);
  }
  inferred.set_outcome(v1::OUTCOME_NOT_RUN);
  inferred.set_message("its task stopped before it");
  for (const verdict::LostCase& unreached : conclusion.absences.unreached) {
    inferred.set_name(unreached.name);
    store::AddInferredCase(db, attempt, number++, inferred, {v1::VERDICT_MISSING});
  }
}

// So that retention keeps what it takes to run them again.
void NoteLevelJobs(store::Database& db, const Criteria& criteria, const verdict::Judgement& judgement) {
  std::set<JobId> jobs;
  for (const verdict::Assessment& assessment : judgement.cases) {
    for (const v1::Measurement& measurement : assessment.measurements) {
      if (measurement.has_level()) jobs.insert(static_cast<JobId>(measurement.level().job_id()));
      if (!criteria.against && !criteria.has_levels_of_baseline) jobs.insert(criteria.job);
    }
  }
  for (const JobId job : jobs) store::AddLevelJob(db, criteria.job, job);
}

Names DevicesIfSeveral(const store::AttemptRecord& record) {
  Names devices;
  for (const std::string& peer : record.peers) devices.push_back(record.agent + '/' + peer);
  if (!devices.empty()) devices.push_back(record.agent + '/' + record.device);
  return devices;
}

verdict::Extent ExtentOf(const store::AttemptRecord& record) {
  if (!record.chosen_cases.empty()) return verdict::Extent::kChosenCases;
  if (record.batches.empty()) return verdict::Extent::kWhole;
  return record.batches.size() > 1 ? verdict::Extent::kSliced : verdict::Extent::kGrouped;
}

// A rerun of chosen cases goes with the attempt that it was to check, or it would stand for the whole task.
std::vector<store::AttemptRecord> AttemptsThatCount(store::Database& db, TaskId task) {
  std::vector<store::AttemptRecord> counted;
  bool has_answer = false;
  for (store::AttemptRecord& record : store::AttemptsOf(db, task)) {
    if (record.is_voided || (!record.chosen_cases.empty() && !has_answer)) continue;
    has_answer = has_answer || !IsMissing(record.outcome);
    counted.push_back(std::move(record));
  }
  return counted;
}

Ruling RuleOn(const TaskJudge& judge) {
  Ruling ruling = {.wants_rerun = judge.WantsRerun(), .is_surprising = judge.WasSurprised()};
  if (!ruling.wants_rerun) ruling.turn = judge.NextTurn();
  if (!ruling.wants_rerun && !ruling.turn) ruling.has_new_failure = judge.Conclude() == v1::VERDICT_NEW_FAILURE;
  return ruling;
}

}  // namespace

TaskJudge::TaskJudge(store::Database& db, const Criteria& criteria, TaskId task)
    : db_(db), criteria_(criteria), task_(task), records_(AttemptsThatCount(db, task)) {
  if (records_.empty()) return;
  for (const store::AttemptRecord& record : records_) {
    attempts_.push_back({.outcome = record.outcome,
                         .transient = record.transient,
                         .cases = store::CasesOf(db, record.row),
                         .place = record.Where(),
                         .is_lost = record.is_lost,
                         .is_withdrawn = record.is_withdrawn,
                         .asked_to_try_again_at = record.asked_to_try_again_at,
                         .devices = DevicesIfSeveral(record),
                         .extent = ExtentOf(record)});
  }
  const auto first_answer = std::ranges::find_if_not(records_, IsMissing, &store::AttemptRecord::outcome);
  spec_ = store::LoadTask(db, task);
  background_ =
      BackgroundOf(db, criteria, spec_, first_answer == records_.end() ? records_.back() : *first_answer, attempts_);
  metrics_ = JudgeMetricsOf(db, criteria, task, spec_, records_, attempts_);
}

bool TaskJudge::HasEvidence() const { return !std::ranges::all_of(attempts_, &verdict::Attempt::transient); }

bool TaskJudge::WantsRerun() const {
  return attempts_.empty() ||
         verdict::WantsRerun(attempts_, criteria_.retries, criteria_.try_again_for, background_, metrics_);
}

Names TaskJudge::CasesToRerun() const {
  return attempts_.empty() ? Names() : verdict::CasesToRerun(attempts_, criteria_.retries, background_);
}

std::optional<verdict::NextTurn> TaskJudge::NextTurn() const {
  return attempts_.empty() || attempts_.back().transient ? std::nullopt : metrics_.turn;
}

bool TaskJudge::WasSurprised() const {
  if (attempts_.empty()) return false;
  const verdict::Attempt& last = attempts_.back();
  return last.outcome == v1::OUTCOME_ERROR || std::ranges::any_of(last.cases, [&](const v1::Case& row) {
           return IsFailure(row.outcome()) && verdict::Assess(row, background_).verdict == v1::VERDICT_NEW_FAILURE;
         });
}

bool TaskJudge::IsRoutine() const {
  const verdict::Attempt& last = attempts_.back();
  const auto is_timed = [&](const v1::Case& row) {
    const auto is_judged = [&](const auto& metric) { return criteria_.suite.lower_is_better().contains(metric.first); };
    return row.outcome() == v1::OUTCOME_TIMEOUT || std::ranges::any_of(row.metrics(), is_judged);
  };
  const std::optional<v1::Footprint>& footprint = records_.back().footprint;
  if (IsMissing(last.outcome) || (footprint && footprint->lacked_memory()) ||
      std::ranges::any_of(last.cases, is_timed)) {
    return false;
  }
  const auto [task, attempt, judgement, absences] = Decide();
  return verdict::Worse(judgement.verdict, v1::VERDICT_FIXED) == v1::VERDICT_FIXED && absences.lost.empty() &&
         absences.unreached.empty() && std::ranges::none_of(judgement.cases, &verdict::Assessment::status_changed);
}

Conclusion TaskJudge::Decide() const {
  Conclusion conclusion = {.task = task_, .judgement = verdict::Judge(attempts_, background_, metrics_)};
  const size_t decisive = conclusion.judgement.attempt;
  store::AttemptRecord& attempt = conclusion.attempt = records_[decisive];
  if (attempt.is_lost && std::ranges::count_if(attempts_, &verdict::Attempt::is_lost) >= verdict::kMaxLosses) {
    attempt.message = fmt::format("stopped, because {} takes its host down, also when it runs alone; the last time, {}",
                                  background_.model, attempt.message);
  }
  conclusion.absences = AbsencesOf(db_, criteria_, {criteria_.suite.name(), spec_.model, spec_.variant},
                                   attempts_[decisive].cases, background_.expected);
  return conclusion;
}

v1::Verdict TaskJudge::Conclude() const {
  const Conclusion conclusion = Decide();
  StoreConclusion(db_, criteria_, conclusion);
  if (conclusion.judgement.needs_its_order) {
    store::MarkUnsplittable(db_, criteria_.job, criteria_.suite.name(), spec_.model);
  }
  return conclusion.judgement.verdict;
}

void StoreConclusion(store::Database& db, const Criteria& criteria, const Conclusion& conclusion) {
  const auto& [task, attempt, judgement, absences] = conclusion;
  StoreCases(db, conclusion);
  store::PutLostCases(db, task, absences.lost);
  if (criteria.has_several_tasks && !criteria.lineage.IsEmpty()) {
    store::PutNewCases(db, criteria.run, task, absences.added);
  }
  const v1::Verdict worst =
      absences.unreached.empty() ? judgement.verdict : verdict::Worse(judgement.verdict, v1::VERDICT_MISSING);
  store::FinishTask(db, attempt.stage, task,
                    {.attempt = attempt.row, .outcome = attempt.outcome, .verdict = worst, .message = attempt.message});
  for (const std::string& cause : judgement.confirmed) store::CountReruns(db, criteria.run, cause, {.confirmed = 1});
  for (const std::string& cause : judgement.flaked) store::CountReruns(db, criteria.run, cause, {.flaked = 1});
  if (criteria.is_trial || criteria.is_old_side) return;
  store::AddToHistory(db, task);
  NoteLevelJobs(db, criteria, judgement);
}

Ruling JudgeTask(store::Database& db, const Criteria& criteria, TaskId task) {
  return RuleOn(TaskJudge(db, criteria, task));
}

Ruling JudgeMeasuredTask(store::Database& db, const Criteria& criteria, TaskId task) {
  const TaskJudge judge(db, criteria, task);
  const bool is_routine = judge.IsRoutine();
  const std::vector<store::AttemptRecord> attempts = store::AttemptsOf(db, task);
  const store::TaskSpec spec = store::LoadTask(db, task);
  LearnFootprint(db, criteria, {criteria.suite.name(), spec.model, spec.variant}, attempts, is_routine);
  if (is_routine || !attempts.back().WasShared()) return RuleOn(judge);
  store::VoidAttempt(db, attempts.back().row);
  return {.wants_rerun = true, .is_voided = true};
}

}  // namespace harrow::judging
