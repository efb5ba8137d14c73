#include "coordinator/engine/tasks.h"

#include <algorithm>

#include "coordinator/engine/attempts.h"
#include "coordinator/judging/prepare_judge.h"
#include "coordinator/judging/task_judge.h"
#include "coordinator/planning/estimates.h"
#include "coordinator/scheduler/selector.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/devices.h"
#include "coordinator/store/history.h"
#include "coordinator/store/tasks.h"
#include "coordinator/verdict/backoff.h"
#include "coordinator/verdict/task.h"

namespace harrow::engine {
namespace {

constexpr int kMaxDevicesVoided = 3;

// By the steady clock. Absent unless the last of these attempts exited with 75.
std::optional<absl::Time> EndOfPause(const Live& live, const std::vector<store::AttemptRecord>& attempts) {
  if (attempts.empty() || !attempts.back().asked_to_try_again_at) return std::nullopt;
  std::vector<absl::Time> asked_at;
  for (const store::AttemptRecord& attempt : attempts) {
    if (attempt.asked_to_try_again_at && !attempt.is_voided) asked_at.push_back(*attempt.asked_to_try_again_at);
  }
  const absl::Duration period = live.timeouts.try_again_for;
  const absl::Duration pause = verdict::NextTry(asked_at, period).value_or(live.now) - live.now;
  return live.steady_now + std::clamp(pause, absl::ZeroDuration(), period);
}

}  // namespace

scheduler::Rerun RerunOf(store::Database& db, TaskId task) {
  const std::vector<store::AttemptRecord> attempts = store::AttemptsOf(db, task);
  scheduler::Rerun rerun = {.task = task, .last = {attempts.back().agent, attempts.back().device}};
  rerun.expected = planning::ExpectedTime(store::ExpectedSeconds(db, task));
  rerun.was_lost = attempts.back().is_lost;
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

void EnqueueRerun(Live& live, StageId stage, TaskId task) {
  if (const std::optional<absl::Time> time = EndOfPause(live, store::AttemptsOf(live.db, task))) {
    live.scheduler.EnqueueRerunAt(stage, RerunOf(live.db, task), *time);
  } else {
    live.scheduler.EnqueueRerun(stage, RerunOf(live.db, task));
  }
}

void UpdatePreparation(Live& live, StageId stage, const std::string& agent,
                       std::vector<store::AttemptRecord> prepares) {
  std::erase_if(prepares, [&](const store::AttemptRecord& attempt) { return attempt.agent != agent; });
  live.scheduler.SetPreparation(stage, agent, judging::PreparationAfter(prepares, agent, live.timeouts.try_again_for));
  if (const std::optional<absl::Time> time = EndOfPause(live, prepares))
    live.scheduler.PausePreparing(stage, agent, *time);
}

void CloseStage(Live& live, StageId stage, const std::string& reason) {
  if (const auto active = live.stages.extract(stage)) {
    for (const scheduler::Lease& lease : live.scheduler.RemoveStage(stage)) {
      store::FinishAttempt(live.db, AttemptOf(live, lease),
                           ReportInPlaceOfAgent(live, lease, v1::OUTCOME_NOT_RUN, reason), live.now);
      SendStop(live, lease.place.agent, lease.attempt);
      if (const std::string& group = active.mapped().concurrency_group; !group.empty()) {
        live.stopped_attempts.push_back({.agent = lease.place.agent, .id = lease.attempt, .concurrency_group = group});
      }
    }
    for (const TaskId task : store::StartedTasks(live.db, stage)) {
      if (const judging::TaskJudge judge(live.db, active.mapped().criteria, task); judge.HasEvidence()) {
        judge.Conclude();
      }
    }
  }
  store::AbandonTasks(live.db, stage, reason);
}

void VoidFailuresOf(Live& live, const scheduler::Place& place) {
  for (const auto& [id, stage] : live.stages) {
    const auto tasks = store::VoidFailures(live.db, stage.job, id, place.agent, place.device, kMaxDevicesVoided);
    // This device may be all that confirmed a cause.
    if (!tasks.empty()) store::ForgetReruns(live.db, stage.criteria.run);
    for (const TaskId task : tasks) {
      // One that had no result waits or runs, and is judged when that attempt ends.
      if (!store::ReopenTask(live.db, task)) continue;
      store::RemoveFromHistory(live.db, task);
      if (judging::JudgeTask(live.db, stage.criteria, task, live.timeouts.try_again_for).wants_rerun) {
        EnqueueRerun(live, id, task);
      }
    }
  }
}

}  // namespace harrow::engine
