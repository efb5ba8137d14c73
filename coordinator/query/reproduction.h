#pragma once

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"
#include "harrow/v1/farm.pb.h"

namespace harrow::query {

// What the attempt was told to run, and the prepare before it.
v1::GetReproductionResponse Reproduce(store::Database& db, const AttemptId& id);

}  // namespace harrow::query
