#pragma once

#include <vector>

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"
#include "harrow/v1/admin.pb.h"
#include "harrow/v1/types.pb.h"

namespace harrow::judging {

// The expectations that would have foreseen the job's results, less those that are stored already. The request's filter
// must have been checked.
std::vector<v1::Expectation> ExpectationsFrom(store::Database& db, JobId job, const v1::AcceptResultsRequest& request,
                                              absl::Time now);

}  // namespace harrow::judging
