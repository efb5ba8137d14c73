#pragma once

#include "coordinator/store/sql/database.h"
#include "harrow/v1/farm.pb.h"

namespace harrow::query {

v1::ListAgentsResponse ListAgents(store::Database& db, const v1::ListAgentsRequest& request);

}  // namespace harrow::query
