#pragma once

#include <string>

#include "coordinator/engine/live.h"
#include "coordinator/judging/task_judge.h"
#include "coordinator/scheduler/work.h"
#include "coordinator/store/attempts.h"

// What happens to tasks apart from their reports. Callers then let jobs advance.
namespace harrow::engine {

// Tells the scheduler what the ruling wants, with a pause after exit code 75. `has_device` says that the task's last
// turn has only just ended.
void Requeue(Live& live, StageId stage, TaskId task, const judging::Ruling& ruling, bool has_device);
// For a task that neither runs nor waits in the scheduler, and has no result.
void JudgeAgain(Live& live, StageId stage, TaskId task);

// The tasks that wait for this environment, which cannot be built, are judged without it.
void GiveUpOnOldSide(Live& live, JobId job, const std::string& environment);
// For a stage that has drained. It may have tasks again afterwards.
void ConfirmSuspectGeomeans(Live& live, StageId stage);

// Ends whatever is left of a stage. Running attempts are stopped, a task that awaited its rerun keeps the failure that
// it has, and the others are `not_run` for this reason.
void CloseStage(Live& live, StageId stage, const std::string& reason);

// Voids the device's failures in the runs that have not ended. Their tasks are judged again without those attempts, and
// rerun if need be.
void VoidFailuresOf(Live& live, const scheduler::Place& place);

}  // namespace harrow::engine
