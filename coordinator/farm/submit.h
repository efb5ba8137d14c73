#pragma once

#include "coordinator/farm/access.h"
#include "harrow/v1/farm.pb.h"

// The calls that start and stop jobs.
namespace harrow::farm {

v1::SubmitJobResponse SubmitJob(const Call& call, const v1::SubmitJobRequest& request);
v1::RerunJobResponse RerunJob(const Call& call, const v1::RerunJobRequest& request);
v1::CancelJobResponse CancelJobOnRequest(const Call& call, const v1::CancelJobRequest& request);

}  // namespace harrow::farm
