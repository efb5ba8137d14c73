#pragma once

#include "coordinator/store/sql/database.h"
#include "harrow/v1/history.pb.h"

namespace harrow::query {

// What has changed between two jobs, case by case.
v1::CompareJobsResponse CompareJobs(store::Database& db, const v1::CompareJobsRequest& request);

}  // namespace harrow::query
