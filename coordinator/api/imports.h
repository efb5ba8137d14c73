#pragma once

#include "coordinator/api/call.h"
#include "harrow/v1/history.pb.h"

namespace harrow::api {

v1::ImportJobResponse ImportJob(const Call& call, const v1::ImportJobRequest& request);

}  // namespace harrow::api
