#pragma once

#include <string>
#include <vector>

#include "coordinator/store/jobs.h"

namespace harrow::planning {

// What a new value for a param would do to one run.
struct ParamEffect {
  // A suite of the run receives the value, or the run needs one that is reached.
  bool is_reached = false;
  // Why a suite that takes the param would not get the value. Empty if nothing stands in the way.
  std::string obstacle;
};

// One for each run. Needs are taken to write the same outputs as in `job`, by name.
std::vector<ParamEffect> TraceParam(store::JobRecord job, const std::string& name);

}  // namespace harrow::planning
