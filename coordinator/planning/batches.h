#pragma once

#include "coordinator/store/jobs.h"

namespace harrow::planning {

// A batch's artifacts and timings could not be told apart by model. A trial can be timed, whatever its suite says.
inline bool CanBeBatched(const plan::SuiteSpec& suite) {
  return suite.selects() != plan::SuiteSpec::SELECTS_UNSPECIFIED && suite.artifacts().empty() &&
         suite.lower_is_better().empty();
}

// Splits the stage's long tasks and groups its short ones, for the devices that could run them now. It
// stores the batches, and notes the start-up time in the plan.
void PutInBatches(store::Database& db, store::JobRecord& job, int run, int position);

}  // namespace harrow::planning
