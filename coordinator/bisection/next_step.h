#pragma once

#include <memory>

#include "coordinator/bisection/step.h"
#include "coordinator/store/files/blobs.h"

namespace harrow::bisection {

// Null if the job's bisection can only wait.
std::unique_ptr<Step> NextStep(store::Database& db, const store::Blobs& blobs, JobId job, absl::Time now);

}  // namespace harrow::bisection
