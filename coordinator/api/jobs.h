#pragma once

#include <functional>
#include <string>

#include "coordinator/api/call.h"
#include "coordinator/api/farm.h"
#include "harrow/v1/farm.pb.h"

// The calls that start, stop and show jobs.
namespace harrow::api {

v1::SubmitJobResponse SubmitJob(const Call& call, const v1::SubmitJobRequest& request);
v1::RerunJobResponse RerunJob(const Call& call, const v1::RerunJobRequest& request);
v1::BisectJobResponse BisectJob(const Call& call, const v1::BisectJobRequest& request);
v1::CancelJobResponse CancelJob(const Call& call, const v1::CancelJobRequest& request);
v1::GetJobResponse GetJob(const Call& call, const v1::GetJobRequest& request);
v1::ListJobsResponse ListJobs(const Call& call, const v1::ListJobsRequest& request);

// WaitJob is in two halves, so that it holds no thread while it waits. `wake` must not block: it should have another
// thread call AnswerWait.
void WaitJob(Farm& farm, const std::string& secret, const v1::WaitJobRequest& request, std::function<bool()> has_left,
             std::function<void(JobId)> wake);
v1::WaitJobResponse AnswerWait(Farm& farm, const std::string& secret, const v1::WaitJobRequest& request, JobId job);

}  // namespace harrow::api
