#include "coordinator/judging/run_judge.h"

#include <algorithm>

#include "common/base/paths.h"
#include "common/model/project.h"
#include "coordinator/judging/absences.h"
#include "coordinator/judging/lineage.h"
#include "coordinator/judging/prepare_judge.h"
#include "coordinator/judging/speed.h"
#include "coordinator/judging/steps.h"
#include "coordinator/planning/new_job.h"
#include "coordinator/planning/stage.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/cases/losses.h"
#include "coordinator/store/results.h"
#include "coordinator/store/reuse.h"
#include "coordinator/store/tasks.h"
#include "coordinator/verdict/gate.h"

namespace harrow::judging {
namespace {

plan::Handoff CollectHandoff(store::Database& db, const store::JobRecord& job, int run) {
  const plan::RunPlan& plan = job.plan.runs(run);
  plan::Handoff handoff;
  for (int position = 0; position < plan.stages_size(); ++position) {
    const StageId stage = job.runs[run].stages[position];
    for (const auto& [name, value] : store::OutputsOf(db, stage)) (*handoff.mutable_outputs())[name] = value;
    if (!planning::IsNeeded(job.plan, run)) continue;
    for (auto& [variant, model, artifact] : store::ArtifactsOf(db, stage)) {
      if (planning::TaskCount(plan) > 1) {
        artifact.set_path(fs::path(WithoutProject(plan.stages(position).suite().name())) / PathComponent(variant) /
                          PathComponent(model) / artifact.path());
      }
      *handoff.add_artifacts() = std::move(artifact);
    }
  }
  return handoff;
}

// The job that the first of its tasks with a past is held to, or 0. Absent if its tasks could lose nothing.
std::optional<JobId> JobHeldTo(store::Database& db, const store::JobRecord& job, int run) {
  constexpr int kTasksTried = 1000;
  const auto& stages = job.plan.runs(run).stages();
  const auto can_lose = [](const auto& stage) {
    return stage.suite().results() != v1::RESULT_FORMAT_EXIT_CODE || stage.suite().has_discover();
  };
  if (std::ranges::none_of(stages, can_lose)) return std::nullopt;
  if (std::ranges::all_of(stages, &plan::StagePlan::has_discovery)) return std::nullopt;
  const Lineage lineage(db, job, run);
  if (!lineage.holds_cases()) return std::nullopt;
  for (int position = 0; position < stages.size() && !lineage.IsEmpty(); ++position) {
    for (const store::TaskSpec& task : store::TasksOf(db, job.runs[run].stages[position], kTasksTried)) {
      const auto earlier = lineage.HeldTo(db, {stages[position].suite().name(), task.model, task.variant});
      if (earlier) return earlier->job;
    }
  }
  return 0;
}

// What a person can do about it.
std::string AdviceOn(const store::JobRecord& job, int run, const verdict::Ending& ending) {
  if (ending.state == v1::STATE_FAILED && planning::LacksBaseline(job.plan.runs(run))) {
    return fmt::format("; there is no baseline yet, and `harrow expect accept {}` makes this job the starting point",
                       job.id);
  }
  return ending.has_lost_too_much ? fmt::format("; if that is meant, run `harrow expect accept {}`", job.id) : "";
}

// No gate excuses a stage that never got to its tasks, and what the others lack is then beside the point.
void AddStepProblems(store::Database& db, const store::JobRecord& job, int run, verdict::Ending& ending) {
  for (int position = 0; position < job.plan.runs(run).stages_size(); ++position) {
    const auto problem = StepProblem(db, job.plan.runs(run).stages(position).suite(), job.runs[run].stages[position]);
    if (!problem) continue;
    if (ending.state == v1::STATE_FAILED) {
      ending.reason = problem->reason + "; " + ending.reason;
    } else {
      ending = *problem;
    }
  }
}

// Runs with stored lists are refused for this when they are submitted.
bool SharesNoDiscoveredTask(store::Database& db, const store::JobRecord& job, int run) {
  const auto& stages = job.plan.runs(run).stages();
  if (!planning::OldSideOf(job.plan, run) || std::ranges::none_of(stages, &plan::StagePlan::has_discovered)) {
    return false;
  }
  for (int position = 0; position < stages.size(); ++position) {
    const std::optional<Against> against = CriteriaOf(db, job, run, position).against;
    for (const auto& [name, task] : store::TaskIdsOf(db, job.runs[run].stages[position])) {
      if (against && against->tasks.contains(name)) return false;
    }
  }
  return !job.plan.is_partial();
}

}  // namespace

void ConcludeRun(store::Database& db, store::JobRecord& job, int run, const std::string& reason) {
  for (plan::StagePlan& stage : *job.plan.mutable_runs(run)->mutable_stages()) {
    if (!stage.has_discovery()) continue;
    // It never had the tasks of the last list.
    planning::SummarizeTasks({}, stage);
    stage.clear_workload();
    store::UpdatePlan(db, job);
  }
  FindMovedCases(db, job.runs[run].id);
  job.runs[run] = JudgeRun(db, job, run, reason);
  store::UpdateRun(db, job.runs[run]);
}

store::RunRecord JudgeRun(store::Database& db, const store::JobRecord& job, int run, const std::string& reason) {
  store::RunRecord record = job.runs[run];
  verdict::CaseCounts cases;
  std::string failed_prepare;
  for (int position = 0; position < std::ssize(record.stages); ++position) {
    store::CountCases(db, record.stages[position], cases);
    // Another run's prepare of the same environment counts only if this run went without.
    const auto is_to_blame = [&](const store::AttemptRecord& attempt) {
      return IsFailure(attempt.outcome) &&
             (attempt.stage == record.stages[position] || cases.by_verdict.contains(v1::VERDICT_MISSING));
    };
    if (failed_prepare.empty()) failed_prepare = PrepareProblem(db, job, run, position, is_to_blame);
  }
  const verdict::LossCounts lost = store::CountLosses(db, record.id);
  record.lost = lost.Total();
  record.max_lost = verdict::MaxLost(job.plan.runs(run).max_lost(), cases, lost);
  record.held_to = JobHeldTo(db, job, run);
  const verdict::Speed speed = SpeedOf(db, job, run);
  record.suspects = 0;
  for (const auto& [finding, count] : speed.doubts) record.suspects += count;
  record.geomeans.mutable_all()->Assign(speed.geomeans.begin(), speed.geomeans.end());
  verdict::Ending ending = verdict::JudgeRun(planning::GateInForce(job.plan, run), cases, lost, record.max_lost, speed);
  ending.reason += AdviceOn(job, run, ending);
  if (ending.state == v1::STATE_PASSED && SharesNoDiscoveredTask(db, job, run)) {
    ending = {v1::STATE_INCOMPLETE, fmt::format("it has no task in common with run {}", job.plan.runs(run).against())};
  }
  AddStepProblems(db, job, run, ending);
  record.state = failed_prepare.empty() ? ending.state : v1::STATE_FAILED;
  record.reason = failed_prepare.empty() ? ending.reason : failed_prepare;
  if (record.state == v1::STATE_PASSED) {
    record.handoff = CollectHandoff(db, job, run);
    const std::optional<JobId> reused = store::JobReusedBy(db, record.id);
    if (reused && record.reason.empty()) record.reason = fmt::format("reused from job {}", *reused);
  } else if (!reason.empty() && !record.reason.ends_with(reason)) {
    record.reason += "; " + reason;
  }
  return record;
}

bool IsHopeless(store::Database& db, const store::JobRecord& job) {
  if (job.plan.max_failures() == 0) return false;
  size_t failures = 0;
  for (int run = 0; run < job.plan.runs_size(); ++run) {
    if (planning::GateInForce(job.plan, run) == v1::GATE_NONE) continue;
    for (const StageId stage : job.runs[run].stages) failures += store::CountNewFailures(db, stage);
  }
  return failures >= job.plan.max_failures();
}

}  // namespace harrow::judging
