#pragma once

#include "coordinator/store/sql/database.h"
#include "harrow/v1/history.pb.h"

namespace harrow::query {

// Groups a job's failures by signature, and says whether each follows a driver, a host or a card.
v1::ListCausesResponse ListCauses(store::Database& db, const v1::ListCausesRequest& request, const std::string& caller);

}  // namespace harrow::query
