#pragma once

#include <optional>
#include <string>

#include "coordinator/scheduler/selector.h"
#include "coordinator/store/sql/database.h"
#include "harrow/v1/farm.pb.h"

namespace harrow::query {

v1::ListPoolsResponse ListPools(store::Database& db);

// Why a run that has no working device waits, if a pool fits it.
std::optional<std::string> WaitForPool(store::Database& db, const scheduler::Selector& runner,
                                       const storage::v1::RunPlan& run, const scheduler::Size& size);

}  // namespace harrow::query
