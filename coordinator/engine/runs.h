#pragma once

#include <string>

#include "coordinator/engine/live.h"
#include "coordinator/store/jobs.h"

// A run's life: it waits for its needs and for a device that fits, its stages go to the scheduler, and once they have
// drained its gate decides. `run` is a position in the job's plan, and the record is kept up to date.
namespace harrow::engine {

// Puts the run's stages in the scheduler if it may start and they are not there yet.
void ReleaseRun(Live& live, store::JobRecord& job, int run);

// For a stage whose step has told it what to do next.
void ReopenStage(Live& live, StageId stage);

// Ends the run if nothing is left to wait for.
void FinishRunIfDone(Live& live, store::JobRecord& job, int run);

// Ends the run now. What has no result is `not_run` for this reason.
void FinishRun(Live& live, store::JobRecord& job, int run, const std::string& reason);

}  // namespace harrow::engine
