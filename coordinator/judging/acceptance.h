#pragma once

#include <absl/functional/function_ref.h>

#include <string>
#include <utility>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/store/cases/measurements.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/sql/database.h"
#include "harrow/v1/admin.pb.h"
#include "harrow/v1/types.pb.h"

namespace harrow::judging {

// The expectations that would have foreseen the job's chosen results, less those that are stored already. The request's
// filter must have been checked.
std::vector<v1::Expectation> ExpectationsFrom(store::Database& db, JobId job, const v1::AcceptResultsRequest& request,
                                              absl::FunctionRef<bool(const v1::Result&)> is_chosen, absl::Time now);

struct Slowdowns {
  // Each with its measurements as they are once accepted.
  std::vector<std::pair<TaskId, store::MeasuredCase>> cases;
  uint32_t metrics = 0;
};

// Those of the job's metrics that are slower or suspect, alone or in their geomean, and that match the filter.
Slowdowns SlowdownsToAccept(store::Database& db, const store::JobRecord& job, const v1::Filter& filter,
                            const std::string& token, bool is_for_all);

}  // namespace harrow::judging
