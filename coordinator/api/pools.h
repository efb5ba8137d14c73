#pragma once

#include "coordinator/api/call.h"
#include "harrow/v1/admin.pb.h"
#include "harrow/v1/farm.pb.h"

// The calls about Slurm pools.
namespace harrow::api {

v1::SetPoolResponse SetPool(const Call& call, const v1::SetPoolRequest& request);
v1::DeletePoolResponse DeletePool(const Call& call, const v1::DeletePoolRequest& request);
v1::ListPoolsResponse ListPools(const Call& call, const v1::ListPoolsRequest& request);

}  // namespace harrow::api
