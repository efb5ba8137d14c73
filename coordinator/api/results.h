#pragma once

#include "coordinator/api/call.h"
#include "harrow/v1/farm.pb.h"
#include "harrow/v1/history.pb.h"

// The calls that read a job's tasks and results, or look across jobs.
namespace harrow::api {

v1::ListTasksResponse ListTasks(const Call& call, const v1::ListTasksRequest& request);
v1::ListResultsResponse ListResults(const Call& call, const v1::ListResultsRequest& request);
v1::ListCausesResponse ListCauses(const Call& call, const v1::ListCausesRequest& request);
v1::CompareJobsResponse CompareJobs(const Call& call, const v1::CompareJobsRequest& request);
v1::GetHistoryResponse GetHistory(const Call& call, const v1::GetHistoryRequest& request);
v1::ListFlakyResponse ListFlaky(const Call& call, const v1::ListFlakyRequest& request);

}  // namespace harrow::api
