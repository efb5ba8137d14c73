#pragma once

#include <string>

#include "coordinator/engine/live.h"
#include "coordinator/scheduler/work.h"
#include "coordinator/store/attempts.h"

// Tells the scheduler what the stored prepares say of each host's environments.
namespace harrow::engine {

// With a pause after exit code 75.
void UpdatePreparation(Live& live, JobId job, const std::string& environment, const std::string& agent);

// For a stage that has just gone to the scheduler.
void RestorePreparations(Live& live, StageId stage);

// Makes an old side known to an active stage, if it is not yet.
scheduler::OldSide AddOldSide(Live& live, StageId stage, StageId old_side);

// By the steady clock. Absent unless the last of these attempts exited with 75.
std::optional<absl::Time> EndOfPause(const Live& live, const std::vector<store::AttemptRecord>& attempts);

}  // namespace harrow::engine
