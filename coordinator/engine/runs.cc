#include "coordinator/engine/runs.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/log.h"
#include "coordinator/engine/preparations.h"
#include "coordinator/engine/tasks.h"
#include "coordinator/judging/criteria.h"
#include "coordinator/judging/prepare_judge.h"
#include "coordinator/judging/reruns.h"
#include "coordinator/judging/reuse.h"
#include "coordinator/judging/run_judge.h"
#include "coordinator/judging/steps.h"
#include "coordinator/planning/estimates.h"
#include "coordinator/planning/placement.h"
#include "coordinator/planning/stage.h"
#include "coordinator/scheduler/backlog.h"
#include "coordinator/scheduler/selector.h"
#include "coordinator/scheduler/work.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/tasks.h"

namespace harrow::engine {
namespace {

// One that has had an attempt, and has no result.
void RestoreTask(Live& live, StageId stage, TaskId task) {
  const std::vector<store::AttemptRecord> attempts = store::TurnsOf(live.db, task);
  const store::AttemptRecord& last = attempts.back();
  if (!last.IsOpen()) {
    JudgeAgain(live, stage, task);
    return;
  }
  scheduler::Lease lease = {.attempt = last.id, .stage = stage, .task = task, .place = {last.agent, last.device}};
  lease.peers = last.peers;
  lease.portion *= 1 + std::ssize(last.peers);
  if (last.share) lease.share = scheduler::Share::From(*last.share);
  lease.expected =
      scheduler::TimeLeft(planning::AsWaiting(store::AsQueued(live.db, task)).expected, live.now - last.started_at);
  if (last.paired_task == task) {
    lease.purpose = scheduler::Purpose::kOldSide;
    lease.old_side = AddOldSide(live, stage, last.old_side);
  } else if (attempts.size() > 1) {
    const store::AttemptRecord& before = attempts[attempts.size() - 2];
    lease.is_alone = !last.follows && judging::RerunOf(live.db, task).is_alone;
    if (!before.WasShared()) {
      lease.after =
          scheduler::Rerun{.last = {before.agent, before.device}, .last_peers = before.peers}.LastPlacesApartFrom(
              lease);
    }
  }
  live.scheduler.Restore(lease, live.steady_now);
}

// Tells the stage what every task of it is measured against, if anything.
void SetUpOldSide(Live& live, const store::JobRecord& job, int run, ActiveStage& active, scheduler::StageSpec& spec) {
  const std::optional<judging::Against>& against = active.criteria.against;
  const auto code = against ? planning::CodeOf(live.db, against->stage) : std::nullopt;
  if (!against || !code) return;
  spec.old_side = {.stage = against->stage, .environment = code->setup.environment};
  const std::optional<int> old_run = planning::OldSideOf(job.plan, run);
  if (!old_run || !planning::RunTakingTurnsWith(job, *old_run)) return;
  const std::vector<StageId>& stages = job.runs[*old_run].stages;
  const auto position = static_cast<int>(std::ranges::find(stages, against->stage) - stages.begin());
  active.old_side_criteria = judging::CriteriaOf(live.db, job, *old_run, position, live.timeouts.try_again_for);
}

// Whether a stage that has taken its own steps must wait for another run before its tasks start.
bool IsHeldBack(Live& live, const store::JobRecord& job, int run, int position) {
  const std::optional<int> old_side = planning::OldSideOf(job.plan, run);
  return planning::RunTakingTurnsWith(job, run) || (old_side && judging::IsTakingSteps(live.db, job, *old_side)) ||
         judging::JobWithEqualStage(live.db, job, run, position);
}

bool IsReleased(const Live& live, StageId stage) {
  return live.stages.contains(stage) && !live.stages.at(stage).is_held_back;
}

// Everything comes from the database, so a new stage and one from before a restart take the same path.
void ActivateStage(Live& live, store::JobRecord& job, int run, int position) {
  const StageId stage = job.runs[run].stages[position];
  const std::optional<store::UncountedTask> step = judging::OpenStage(live.db, job, run, position, live.now);
  if (!step && IsHeldBack(live, job, run, position)) {
    if (live.stages.contains(stage)) live.stages.at(stage).is_held_back = true;
    return;
  }
  if (!step) judging::TakeResultsOfEqualStage(live.db, job, run, position, live.now);
  ActiveStage& active =
      live.stages[stage] = {.job = job.id, .job_timeout = planning::TimeoutOf(job.plan), .ready_at = live.steady_now};
  active.concurrency_group = job.plan.concurrency_group();
  active.has_max_failures = job.plan.max_failures() > 0;
  active.setup = planning::SetUpStage(job, run, position);
  active.criteria = judging::CriteriaOf(live.db, job, run, position, live.timeouts.try_again_for);
  scheduler::StageSpec spec = planning::SpecOf(live.db, job, run, position, active.setup);
  spec.id = stage;
  SetUpOldSide(live, job, run, active, spec);
  std::vector<scheduler::Waiting> tasks = planning::UnstartedTasks(live.db, stage);
  if (step) std::erase_if(tasks, [&](const scheduler::Waiting& waiting) { return waiting.task != step->id; });
  live.scheduler.AddStage(std::move(spec), std::move(tasks));
  RestorePreparations(live, stage);
  for (const TaskId task : store::StartedTasks(live.db, stage)) RestoreTask(live, stage, task);
}

// "run build, which failed", for the need at the root of the trouble. Empty if no need has ended without passing.
std::string BrokenNeed(const store::JobRecord& job, int run) {
  for (const auto& [id, need] : planning::PrerequisitesOf(job, run)) {
    if (!IsFinal(need->state) || need->state == v1::STATE_PASSED) continue;
    const std::string deeper = BrokenNeed(job, static_cast<int>(need - job.runs.data()));
    return deeper.empty()
               ? fmt::format("run {}, which {}", id, need->state == v1::STATE_FAILED ? "failed" : "is incomplete")
               : deeper;
  }
  return "";
}

}  // namespace

void ReleaseRun(Live& live, store::JobRecord& job, int run) {
  store::RunRecord& record = job.runs[run];
  if (!planning::HavePrerequisitesPassed(job, run)) return;
  if (record.arch.empty()) {
    const Names archs = scheduler::ArchitecturesFor(job.plan.runs(run).runner(),
                                                    planning::WithPools(live.db, planning::OnlineDevices(live.db)));
    if (archs.empty()) return;
    const std::optional<int> old_run = planning::OldSideOf(job.plan, run);
    store::RunRecord& old_side = job.runs[old_run.value_or(run)];
    record.arch = old_side.arch = old_side.arch.empty() ? archs.front() : old_side.arch;
    store::UpdateRun(live.db, record);
    store::UpdateRun(live.db, old_side);
  }
  for (int position = 0; position < std::ssize(record.stages); ++position) {
    if (!IsReleased(live, record.stages[position])) ActivateStage(live, job, run, position);
  }
}

void ReopenStage(Live& live, StageId stage) {
  store::JobRecord job = store::LoadJob(live.db, live.stages.at(stage).job);
  const auto [run, position] = job.PlaceOf(stage);
  ActivateStage(live, job, run, position);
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
    if (!IsReleased(live, stage)) {
      is_done = false;
      continue;
    }
    if (live.scheduler.IsDrained(stage)) ConfirmSuspectGeomeans(live, stage);
    if (live.scheduler.IsDrained(stage)) continue;
    if (live.scheduler.IsUnpreparable(stage)) {
      const auto went_wrong = [](const auto& attempt) {
        return IsFailure(attempt.outcome) || attempt.outcome == v1::OUTCOME_ERROR;
      };
      CloseStage(live, stage, judging::PrepareProblem(live.db, job, run, position, went_wrong));
    } else {
      is_done = false;
    }
  }
  if (is_done) FinishRun(live, job, run, "");
}

void FinishRun(Live& live, store::JobRecord& job, int run, const std::string& reason) {
  for (const StageId stage : job.runs[run].stages) {
    CloseStage(live, stage, reason.empty() ? "the run ended first" : reason);
  }
  live.has_news_for_all_jobs |= judging::MayBeReused(job.plan, run);
  store::RunRecord& record = job.runs[run];
  if (const std::optional<Error> failure = live.db.Try([&] { judging::ConcludeRun(live.db, job, run, reason); })) {
    // It must end all the same, or every later event that advances its job would fail too.
    log::Error("a run of job {} cannot be judged: {}", job.id, failure->what());
    record.state = v1::STATE_INCOMPLETE;
    record.reason = failure->what();
    record.handoff.Clear();
    store::UpdateRun(live.db, record);
  }
}

}  // namespace harrow::engine
