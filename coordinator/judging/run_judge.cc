#include "coordinator/judging/run_judge.h"

#include <algorithm>

#include "common/base/paths.h"
#include "coordinator/judging/absences.h"
#include "coordinator/judging/lineage.h"
#include "coordinator/judging/prepare_judge.h"
#include "coordinator/judging/speed.h"
#include "coordinator/planning/stage.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/cases/losses.h"
#include "coordinator/store/results.h"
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
        artifact.set_path(fs::path(plan.stages(position).suite().name()) / PathComponent(variant) /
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
  const auto has_rows = [](const auto& stage) { return stage.suite().results() != v1::RESULT_FORMAT_EXIT_CODE; };
  if (std::ranges::none_of(stages, has_rows)) return std::nullopt;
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

}  // namespace

void ConcludeRun(store::Database& db, store::JobRecord& job, int run, const std::string& reason) {
  store::RunRecord& record = job.runs[run];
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
  FindMovedCases(db, record.id);
  const verdict::LossCounts lost = store::CountLosses(db, record.id);
  record.lost = lost.Total();
  record.max_lost = verdict::MaxLost(job.plan.runs(run).max_lost(), cases, lost);
  record.held_to = JobHeldTo(db, job, run);
  const verdict::Speed speed = SpeedOf(db, job, run);
  record.suspects = 0;
  for (const auto& [finding, count] : speed.doubts) record.suspects += count;
  record.geomeans.mutable_all()->Assign(speed.geomeans.begin(), speed.geomeans.end());
  const verdict::Ending ending =
      verdict::JudgeRun(planning::GateInForce(job.plan, run), cases, lost, record.max_lost, speed);
  record.state = failed_prepare.empty() ? ending.state : v1::STATE_FAILED;
  record.reason = failed_prepare.empty() ? ending.reason + AdviceOn(job, run, ending) : failed_prepare;
  if (record.state == v1::STATE_PASSED) {
    record.handoff = CollectHandoff(db, job, run);
  } else if (!reason.empty()) {
    record.reason += "; " + reason;
  }
  store::UpdateRun(db, record);
}

}  // namespace harrow::judging
