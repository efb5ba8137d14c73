#pragma once

#include <optional>

#include "coordinator/store/jobs.h"

// A stage can take its results from an equal one that has passed. Each task gets an attempt that took no device, as
// after a batch, so handoffs, reruns, retention and queries know nothing of reuse.
namespace harrow::judging {

// Whether another stage could be waiting for this run's end.
bool MayBeReused(const plan::JobPlan& job, int run);

// These two are for a stage that has taken its steps.
// The job that has an equal stage under way, if that is worth waiting for.
std::optional<JobId> JobWithEqualStage(store::Database& db, const store::JobRecord& job, int run, int position);
// Finishes the tasks that can be taken, and offers the stage to later ones. Only the first call does anything.
void TakeResultsOfEqualStage(store::Database& db, const store::JobRecord& job, int run, int position, absl::Time now);

}  // namespace harrow::judging
