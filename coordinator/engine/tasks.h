#pragma once

#include <string>

#include "coordinator/engine/live.h"
#include "coordinator/scheduler/work.h"
#include "coordinator/store/attempts.h"

// What happens to tasks apart from their reports. Callers then let jobs advance.
namespace harrow::engine {

// Where and how a task that has had an attempt should have its next.
scheduler::Rerun RerunOf(store::Database& db, TaskId task);

// These two tell the scheduler what follows from the stored attempts, with a pause after exit code 75.
void EnqueueRerun(Live& live, StageId stage, TaskId task);
void UpdatePreparation(Live& live, StageId stage, const std::string& agent, std::vector<store::AttemptRecord> prepares);

// Ends whatever is left of a stage. Running attempts are stopped, a task that awaited its rerun keeps the failure that
// it has, and the others are `not_run` for this reason.
void CloseStage(Live& live, StageId stage, const std::string& reason);

// Voids the device's failures in the runs that have not ended. Their tasks are judged again without those attempts, and
// rerun if need be.
void VoidFailuresOf(Live& live, const scheduler::Place& place);

}  // namespace harrow::engine
