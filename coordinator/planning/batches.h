#pragma once

#include "coordinator/store/jobs.h"

namespace harrow::planning {

// By history, splits the stage's long tasks and groups its short ones, for the devices that could run them now. It
// stores the batches, and notes the start-up time in the plan.
void PutInBatches(store::Database& db, store::JobRecord& job, int run, int position);

}  // namespace harrow::planning
