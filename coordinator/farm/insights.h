#pragma once

#include "coordinator/farm/access.h"
#include "harrow/v1/history.pb.h"

// The calls that look across results, each in a file of its own. None touches the farm's thread.
namespace harrow::farm {

v1::ListCausesResponse ListCauses(const Call& call, const v1::ListCausesRequest& request);
v1::CompareJobsResponse CompareJobs(const Call& call, const v1::CompareJobsRequest& request);
v1::GetHistoryResponse GetHistory(const Call& call, const v1::GetHistoryRequest& request);
v1::ListFlakyResponse ListFlaky(const Call& call, const v1::ListFlakyRequest& request);

}  // namespace harrow::farm
