#pragma once

#include "coordinator/store/sql/database.h"
#include "harrow/v1/overview.pb.h"

namespace harrow::query {

v1::GetUsageResponse GetUsage(store::Database& db, const v1::GetUsageRequest& request, absl::Time now);

}  // namespace harrow::query
