#include "coordinator/judging/run_judge.h"

#include <map>

#include "common/base/paths.h"
#include "coordinator/judging/prepare_judge.h"
#include "coordinator/planning/stage.h"
#include "coordinator/store/attempts.h"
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

}  // namespace

void ConcludeRun(store::Database& db, store::JobRecord& job, int run, const std::string& reason) {
  store::RunRecord& record = job.runs[run];
  std::map<v1::Verdict, size_t> cases;
  size_t regressions = 0;
  std::string failed_prepare;
  for (int position = 0; position < std::ssize(record.stages); ++position) {
    store::CountCases(db, record.stages[position], cases);
    regressions += store::CountRegressions(db, record.stages[position]);
    // Another run's prepare of the same environment counts only if this run went without.
    const auto is_to_blame = [&](const store::AttemptRecord& attempt) {
      return IsFailure(attempt.outcome) &&
             (attempt.stage == record.stages[position] || cases.contains(v1::VERDICT_MISSING));
    };
    if (failed_prepare.empty()) failed_prepare = PrepareProblem(db, job, run, position, is_to_blame);
  }
  const verdict::Ending ending = verdict::JudgeRun(planning::GateInForce(job.plan, run), cases, regressions);
  record.state = failed_prepare.empty() ? ending.state : v1::STATE_FAILED;
  record.reason = failed_prepare.empty() ? ending.reason : failed_prepare;
  if (record.state == v1::STATE_PASSED) {
    record.handoff = CollectHandoff(db, job, run);
  } else if (!reason.empty()) {
    record.reason += "; " + reason;
  }
  store::UpdateRun(db, record);
}

}  // namespace harrow::judging
