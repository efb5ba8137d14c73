#pragma once

#include <optional>

#include "coordinator/store/jobs.h"
#include "harrow/v1/job.pb.h"

namespace harrow::query {

// Absent until the job has ended, and if nothing of it ran on this farm.
std::optional<v1::Usage> UsageOf(store::Database& db, const store::JobRecord& job);

}  // namespace harrow::query
