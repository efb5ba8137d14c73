#pragma once

#include <optional>

#include "coordinator/planning/new_job.h"
#include "coordinator/planning/stage.h"
#include "coordinator/scheduler/work.h"
#include "coordinator/store/jobs.h"

// How long tasks and prepares are expected to take.
namespace harrow::planning {

// Fills in each task's expected time and size, and each stage's workload.
void EstimateTasks(store::Database& db, NewJob& job);
void EstimateStage(store::Database& db, store::JobRecord& job, int run, int position,
                   std::vector<store::TaskSpec>& tasks);

absl::Duration ExpectedTime(std::optional<double> seconds);
scheduler::Waiting AsWaiting(const store::QueuedTask& task);
std::vector<scheduler::Waiting> UnstartedTasks(store::Database& db, StageId stage);

// A stage as the scheduler takes it, but for its id.
scheduler::StageSpec SpecOf(store::Database& db, const store::JobRecord& job, int run, int position,
                            const StageSetup& setup);

}  // namespace harrow::planning
