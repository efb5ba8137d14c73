#include "coordinator/engine/tasks.h"

#include <algorithm>
#include <utility>

#include "coordinator/engine/attempts.h"
#include "coordinator/engine/preparations.h"
#include "coordinator/judging/reruns.h"
#include "coordinator/judging/speed.h"
#include "coordinator/planning/estimates.h"
#include "coordinator/scheduler/selector.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/devices.h"
#include "coordinator/store/history.h"
#include "coordinator/store/tasks.h"
#include "coordinator/verdict/task.h"

namespace harrow::engine {
namespace {

constexpr int kMaxDevicesVoided = 3;

void EnqueueRerun(Live& live, StageId stage, TaskId task) {
  if (const std::optional<absl::Time> time = EndOfPause(live, store::AttemptsOf(live.db, task))) {
    live.scheduler.EnqueueRerunAt(stage, judging::RerunOf(live.db, task), *time);
  } else {
    live.scheduler.EnqueueRerun(stage, judging::RerunOf(live.db, task));
  }
}

void EnqueueTurn(Live& live, StageId stage, TaskId task, const verdict::NextTurn& next, bool has_device) {
  const std::vector<store::AttemptRecord> turns = store::TurnsOf(live.db, task);
  scheduler::Rerun turn = judging::RerunOf(live.db, task);
  turn.last = {turns.back().agent, turns.back().device};
  turn.last_peers = turns.back().peers;
  turn.is_alone = false;
  turn.old_side = AddOldSide(live, stage, next.old_side);
  turn.is_old_turn = next.is_old;
  if (const std::optional<absl::Time> time = EndOfPause(live, turns)) {
    live.scheduler.EnqueueRerunAt(stage, std::move(turn), *time);
  } else if (has_device && next.keeps_device) {
    live.scheduler.KeepDeviceFor(stage, std::move(turn));
  } else {
    live.scheduler.EnqueueRerun(stage, std::move(turn));
  }
}

// Takes back its result. Returns whether it had one.
bool Reopen(Live& live, TaskId task) {
  const bool had_result = store::ReopenTask(live.db, task);
  if (had_result) store::RemoveFromHistory(live.db, task);
  return had_result;
}

}  // namespace

void Requeue(Live& live, StageId stage, TaskId task, const judging::Ruling& ruling, bool has_device) {
  if (ruling.wants_rerun) EnqueueRerun(live, stage, task);
  if (ruling.turn) EnqueueTurn(live, stage, task, *ruling.turn, has_device);
}

void JudgeAgain(Live& live, StageId stage, TaskId task) {
  // A step is finished along with its last attempt, so one that is not waits for another.
  if (!store::LoadTask(live.db, task).RunsModel()) {
    EnqueueRerun(live, stage, task);
    return;
  }
  Requeue(live, stage, task, judging::JudgeTask(live.db, live.stages.at(stage).criteria, task), false);
}

void GiveUpOnOldSide(Live& live, JobId job, const std::string& environment) {
  for (const auto& [id, stage] : live.stages) {
    if (stage.job != job) continue;
    for (const TaskId task : live.scheduler.WithdrawTurns(id, environment)) JudgeAgain(live, id, task);
  }
}

void ConfirmSuspectGeomeans(Live& live, StageId stage) {
  ActiveStage& active = live.stages.at(stage);
  if (std::exchange(active.has_sampled, true)) return;
  for (const TaskId task : judging::SampleSuspectGeomeans(live.db, active.criteria)) {
    Reopen(live, task);
    JudgeAgain(live, stage, task);
  }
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
      if (!store::LoadTask(live.db, task).RunsModel()) continue;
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
      if (Reopen(live, task)) JudgeAgain(live, id, task);
    }
  }
}

}  // namespace harrow::engine
