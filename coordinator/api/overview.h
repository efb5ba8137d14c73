#pragma once

#include "coordinator/api/call.h"
#include "harrow/v1/overview.pb.h"

namespace harrow::api {

v1::SearchFarmResponse SearchFarm(const Call& call, const v1::SearchFarmRequest& request);
v1::ListNightliesResponse ListNightlies(const Call& call, const v1::ListNightliesRequest& request);
v1::GetUsageResponse GetUsage(const Call& call, const v1::GetUsageRequest& request);

}  // namespace harrow::api
