#pragma once

#include "coordinator/store/jobs.h"
#include "harrow/v1/history.pb.h"

namespace harrow::query {

// Fills in the params and versions that differ between two jobs.
void AddDifferentSettings(store::Database& db, const store::JobRecord& before, const store::JobRecord& after,
                          v1::CompareJobsResponse& comparison);

}  // namespace harrow::query
