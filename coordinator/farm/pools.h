#pragma once

#include <optional>
#include <string>

#include "coordinator/farm/access.h"
#include "coordinator/scheduler/selector.h"

// Slurm pools as admins define them and users see them. allocations.h grows and shrinks them.
namespace harrow::farm {

v1::SetPoolResponse SetPool(const Call& call, const v1::SetPoolRequest& request);
v1::DeletePoolResponse DeletePool(const Call& call, const v1::DeletePoolRequest& request);
v1::ListPoolsResponse ListPools(const Call& call, const v1::ListPoolsRequest& request);

// How long each agent has: a little less than its allocation, so that it leaves before Slurm ends it.
absl::Duration LifetimeOf(const v1::Pool& pool);

// Why a run that has no working device waits, if a pool fits it.
std::optional<std::string> WaitForPool(store::Database& db, const scheduler::Selector& runner,
                                       const storage::v1::RunPlan& run);

}  // namespace harrow::farm
