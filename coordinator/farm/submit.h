#pragma once

#include "coordinator/farm/access.h"
#include "harrow/v1/farm.pb.h"

// The calls that start and stop jobs.
namespace harrow::farm {

v1::SubmitJobResponse SubmitJob(const Call& call, const v1::SubmitJobRequest& request);
// The job that a request with this id has made. Throws AlreadyExists if that request was another.
std::optional<JobId> EarlierSubmission(store::Database& db, const std::string& request_id, const std::string& digest);
v1::CancelJobResponse CancelJobOnRequest(const Call& call, const v1::CancelJobRequest& request);

}  // namespace harrow::farm
