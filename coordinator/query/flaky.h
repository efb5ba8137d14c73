#pragma once

#include "coordinator/store/sql/database.h"
#include "harrow/v1/history.pb.h"

namespace harrow::query {

// The cases that fail now and then.
v1::ListFlakyResponse ListFlaky(store::Database& db, const v1::ListFlakyRequest& request);

}  // namespace harrow::query
