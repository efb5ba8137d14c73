#pragma once

#include <vector>

#include "coordinator/planning/new_job.h"
#include "coordinator/store/triggers/bisections.h"

namespace harrow::bisection {

// What a bisection does next. It is worked out from the database alone, so a restart is no special case.
struct Step {
  struct Launch {
    planning::NewJob job;
    // These are in the bisection, and are to get the job's id. A listing has no search.
    plan::Trial* trial = nullptr;
    v1::Search* search = nullptr;
  };

  store::BisectionRecord bisection;
  std::vector<Launch> launches;
  std::vector<JobId> cancellations;
};

}  // namespace harrow::bisection
