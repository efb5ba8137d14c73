#pragma once

#include <memory>
#include <vector>

#include "coordinator/planning/new_job.h"
#include "coordinator/store/files/blobs.h"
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

// Null if it can only wait.
std::unique_ptr<Step> NextStep(store::Database& db, const store::Blobs& blobs, JobId job, absl::Time now);

}  // namespace harrow::bisection
