#pragma once

#include "coordinator/farm/planner.h"
#include "coordinator/farm/stage.h"
#include "coordinator/scheduler/work.h"

// How long tasks and prepares are expected to take.
namespace harrow::farm {

// Fills in each task's expected time, and each stage's workload.
void EstimateTasks(store::Database& db, NewJob& job);

absl::Duration ExpectedTime(std::optional<double> seconds);

// A stage as the scheduler takes it, but for its id.
scheduler::StageSpec SpecOf(store::Database& db, const store::JobRecord& job, int run, int position,
                            const StageSetup& setup);

}  // namespace harrow::farm
