#pragma once

#include <vector>

#include "coordinator/store/jobs.h"
#include "harrow/v1/history.pb.h"

namespace harrow::query {

// What has changed between two jobs, case by case.
struct Differences {
  // In the order of their kinds, then of the plan.
  std::vector<v1::Change> changes;
  std::vector<v1::Geomean> geomeans;
  uint32_t compared = 0;
};

Differences DifferencesOf(store::Database& db, const store::JobRecord& before, const store::JobRecord& after,
                          const v1::Filter& filter);

}  // namespace harrow::query
