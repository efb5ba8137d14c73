#pragma once

#include "common/model/suite_file.h"
#include "coordinator/store/sql/database.h"

namespace harrow::planning {

// Every viewer can read a job's params. Throws InvalidInput if one holds a stored secret.
void CheckParamsHoldNoSecret(store::Database& db, const plan::JobPlan& job);

}  // namespace harrow::planning
