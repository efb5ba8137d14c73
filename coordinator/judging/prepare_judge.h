#pragma once

#include <functional>
#include <string>
#include <vector>

#include "coordinator/scheduler/work.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/jobs.h"

// What the attempts to prepare an environment come to.
namespace harrow::judging {

// Where a host stands after these attempts to prepare one environment, of which none is open.
scheduler::Preparation PreparationAfter(const std::vector<store::AttemptRecord>& attempts, const std::string& agent,
                                        absl::Duration try_again_for);

// The latest attempt to prepare the stage's environment that `is_to_blame`, as a sentence. Empty if there is none.
std::string PrepareProblem(store::Database& db, const store::JobRecord& job, int run, int position,
                           const std::function<bool(const store::AttemptRecord&)>& is_to_blame);

}  // namespace harrow::judging
