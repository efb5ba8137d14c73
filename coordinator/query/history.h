#pragma once

#include "coordinator/store/sql/database.h"
#include "harrow/v1/history.pb.h"

namespace harrow::query {

// One model's results across jobs, and where it last went bad.
v1::GetHistoryResponse GetHistory(store::Database& db, v1::GetHistoryRequest request);

}  // namespace harrow::query
