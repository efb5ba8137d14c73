#include "coordinator/farm/runs.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/paths.h"
#include "coordinator/farm/estimates.h"
#include "coordinator/farm/placement.h"
#include "coordinator/farm/settle.h"
#include "coordinator/store/results.h"
#include "coordinator/store/tasks.h"
#include "coordinator/verdict/gate.h"

namespace harrow::farm {
namespace {

scheduler::Lease LeaseOf(const store::AttemptRecord& attempt) {
  return {.attempt = attempt.id,
          .stage = attempt.stage,
          .task = attempt.task,
          .place = {attempt.agent, attempt.device},
          .purpose = attempt.task ? scheduler::Purpose::kTask : scheduler::Purpose::kPrepare};
}

void RestorePreparations(Live& live, StageId stage) {
  const ActiveStage& active = live.stages.at(stage);
  const auto attempts = store::PreparesOf(live.db, active.job, active.setup.environment);
  std::map<std::string, const store::AttemptRecord*> latest;
  for (const store::AttemptRecord& attempt : attempts) latest[attempt.agent] = &attempt;
  for (const auto& [agent, attempt] : latest) {
    if (attempt->IsOpen()) {
      if (attempt->stage == stage) live.scheduler.Restore(LeaseOf(*attempt), live.steady_now);
    } else {
      live.scheduler.SetPreparation(stage, agent, PreparationAfter(attempts, agent));
      // So that a host that never comes back expires, and is no longer counted on.
      live.scheduler.Expect(agent, live.steady_now);
    }
  }
}

// Everything comes from the database, so a new stage and one from before a restart take the same path.
void ActivateStage(Live& live, const store::JobRecord& job, int run, int position) {
  const StageId stage = job.runs[run].stages[position];
  ActiveStage& active =
      live.stages[stage] = {.job = job.id, .job_timeout = TimeoutOf(job.plan), .ready_at = live.steady_now};
  active.setup = SetUpStage(job, run, position);
  active.standards = StandardsOf(live.db, job, run, position);
  scheduler::StageSpec spec = SpecOf(live.db, job, run, position, active.setup);
  spec.id = stage;
  std::vector<scheduler::Waiting> waiting;
  for (const auto& [task, seconds] : store::UnstartedTasks(live.db, stage)) {
    waiting.push_back({task, ExpectedTime(seconds)});
  }
  live.scheduler.AddStage(std::move(spec), std::move(waiting));
  RestorePreparations(live, stage);
  for (const TaskId task : store::StartedTasks(live.db, stage)) {
    const store::AttemptRecord last = store::AttemptsOf(live.db, task).back();
    const scheduler::Rerun rerun = RerunOf(live.db, task);
    if (last.IsOpen()) {
      scheduler::Lease lease = LeaseOf(last);
      lease.is_alone = rerun.is_alone;
      live.scheduler.Restore(lease, live.steady_now);
    } else {
      live.scheduler.EnqueueRerun(stage, rerun);
    }
  }
}

// The latest attempt to prepare the stage's environment that `is_to_blame`, as a sentence. Empty if there is none.
template <typename Predicate>
std::string PrepareProblem(Live& live, const store::JobRecord& job, int run, int position,
                           const Predicate& is_to_blame) {
  std::string problem;
  for (const auto& attempt : store::PreparesOf(live.db, job.id, SetUpStage(job, run, position).environment)) {
    if (!is_to_blame(attempt)) continue;
    problem = fmt::format("prepare of {} failed on {}: {}", job.plan.runs(run).stages(position).suite().name(),
                          attempt.agent, attempt.message);
  }
  return problem;
}

// "run build, which failed", for the need at the root of the trouble. Empty if no need has ended without passing.
std::string BrokenNeed(const store::JobRecord& job, int run) {
  for (const auto& [id, need] : NeedsOf(job, run)) {
    if (!IsFinal(need->state) || need->state == v1::STATE_PASSED) continue;
    const std::string deeper = BrokenNeed(job, static_cast<int>(need - job.runs.data()));
    return deeper.empty()
               ? fmt::format("run {}, which {}", id, need->state == v1::STATE_FAILED ? "failed" : "is incomplete")
               : deeper;
  }
  return "";
}

plan::Handoff CollectHandoff(Live& live, const store::JobRecord& job, int run) {
  const plan::RunPlan& plan = job.plan.runs(run);
  plan::Handoff handoff;
  for (int position = 0; position < plan.stages_size(); ++position) {
    const StageId stage = job.runs[run].stages[position];
    for (const auto& [name, value] : store::OutputsOf(live.db, stage)) (*handoff.mutable_outputs())[name] = value;
    if (!IsNeeded(job.plan, run)) continue;
    for (auto& [variant, model, artifact] : store::ArtifactsOf(live.db, stage)) {
      if (TaskCount(plan) > 1) {
        artifact.set_path(fs::path(plan.stages(position).suite().name()) / PathComponent(variant) /
                          PathComponent(model) / artifact.path());
      }
      *handoff.add_artifacts() = std::move(artifact);
    }
  }
  return handoff;
}

}  // namespace

void ReleaseRun(Live& live, store::JobRecord& job, int run) {
  store::RunRecord& record = job.runs[run];
  const auto has_passed = [](const auto& need) { return need.second->state == v1::STATE_PASSED; };
  if (!std::ranges::all_of(NeedsOf(job, run), has_passed)) return;
  if (record.arch.empty()) {
    const Names archs =
        scheduler::ArchitecturesFor(job.plan.runs(run).runner(), WithPools(live.db, OnlineDevices(live.db)));
    if (archs.empty()) return;
    record.arch = archs.front();
    store::UpdateRun(live.db, record);
  }
  for (int position = 0; position < std::ssize(record.stages); ++position) {
    if (!live.stages.contains(record.stages[position])) ActivateStage(live, job, run, position);
  }
}

void FinishRunIfDone(Live& live, store::JobRecord& job, int run) {
  if (const std::string broken = BrokenNeed(job, run); !broken.empty()) {
    FinishRun(live, job, run, "it needs " + broken);
    return;
  }
  bool is_done = true;
  const std::vector<StageId>& stages = job.runs[run].stages;
  for (int position = 0; position < std::ssize(stages); ++position) {
    const StageId stage = stages[position];
    if (!live.stages.contains(stage)) return;
    if (live.scheduler.IsDrained(stage)) continue;
    if (live.scheduler.IsUnpreparable(stage)) {
      const auto went_wrong = [](const auto& attempt) {
        return IsFailure(attempt.outcome) || attempt.outcome == v1::OUTCOME_ERROR;
      };
      CloseStage(live, stage, PrepareProblem(live, job, run, position, went_wrong));
    } else {
      is_done = false;
    }
  }
  if (is_done) FinishRun(live, job, run, "");
}

void FinishRun(Live& live, store::JobRecord& job, int run, const std::string& reason) {
  store::RunRecord& record = job.runs[run];
  std::map<v1::Verdict, size_t> cases;
  size_t regressions = 0;
  std::string failed_prepare;
  for (int position = 0; position < std::ssize(record.stages); ++position) {
    CloseStage(live, record.stages[position], reason.empty() ? "the run ended first" : reason);
    store::CountCases(live.db, record.stages[position], cases);
    regressions += store::CountRegressions(live.db, record.stages[position]);
    // Another run's prepare of the same environment counts only if this run went without.
    const auto is_to_blame = [&](const store::AttemptRecord& attempt) {
      return IsFailure(attempt.outcome) &&
             (attempt.stage == record.stages[position] || cases.contains(v1::VERDICT_MISSING));
    };
    if (failed_prepare.empty()) failed_prepare = PrepareProblem(live, job, run, position, is_to_blame);
  }
  const verdict::Ending ending = verdict::JudgeRun(GateInForce(job.plan, run), cases, regressions);
  record.state = failed_prepare.empty() ? ending.state : v1::STATE_FAILED;
  record.reason = failed_prepare.empty() ? ending.reason : failed_prepare;
  if (record.state == v1::STATE_PASSED) {
    record.handoff = CollectHandoff(live, job, run);
  } else if (!reason.empty()) {
    record.reason += "; " + reason;
  }
  store::UpdateRun(live.db, record);
}

}  // namespace harrow::farm
