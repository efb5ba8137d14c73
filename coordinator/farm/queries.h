#pragma once

#include "coordinator/farm/access.h"
#include "harrow/v1/farm.pb.h"

// The calls that read about jobs. None touches the farm's thread.
namespace harrow::farm {

v1::GetJobResponse GetJob(const Call& call, const v1::GetJobRequest& request);
v1::ListJobsResponse ListJobs(const Call& call, const v1::ListJobsRequest& request);
v1::ListTasksResponse ListTasks(const Call& call, const v1::ListTasksRequest& request);
v1::ListResultsResponse ListResults(const Call& call, const v1::ListResultsRequest& request);
v1::ListAttemptsResponse ListAttempts(const Call& call, const v1::ListAttemptsRequest& request);
v1::ReadLogResponse ReadLog(const Call& call, const v1::ReadLogRequest& request);
v1::ReadArtifactResponse ReadArtifact(const Call& call, const v1::ReadArtifactRequest& request);

JobId ResolveJob(Farm& farm, const std::string& reference);
v1::Job JobAsItIsNow(Farm& farm, JobId job);
v1::Job JobWithForecast(Farm& farm, JobId job);

}  // namespace harrow::farm
