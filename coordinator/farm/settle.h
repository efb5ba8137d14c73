#pragma once

#include <string>

#include "coordinator/farm/judging.h"
#include "coordinator/farm/live.h"
#include "coordinator/store/attempts.h"

// How attempts and tasks end. Callers then let their job advance.
namespace harrow::farm {

// Stores the report of a lease that has just ended. A task is queued again or given its result; a prepare marks its
// host. A transient error from a host that is leaving or gone counts as withdrawn.
void SettleAttempt(Live& live, const scheduler::Lease& lease, v1::Report report);

// The same for an attempt that will never report.
void SettleLostAttempt(Live& live, const scheduler::Lease& lease, const std::string& reason);
// The same where an admin took the host away, so that the model is not suspected of killing it.
void SettleWithdrawnAttempt(Live& live, const scheduler::Lease& lease, const std::string& reason);

void RerunOrConclude(Live& live, StageId stage, TaskId task, const Hearing& hearing);
// Where and how a task that has had an attempt should have its next.
scheduler::Rerun RerunOf(store::Database& db, TaskId task);

// Ends whatever is left of a stage. Running attempts are stopped, a task that awaited its rerun keeps the failure that
// it has, and the others are `not_run` for this reason.
void CloseStage(Live& live, StageId stage, const std::string& reason);

// Where a host stands after these attempts to prepare one environment, of which none is open.
scheduler::Preparation PreparationAfter(const std::vector<store::AttemptRecord>& attempts, const std::string& agent);

void SendStop(Live& live, const std::string& agent, const AttemptId& attempt);

}  // namespace harrow::farm
