#pragma once

#include "coordinator/farm/access.h"
#include "harrow/v1/farm.pb.h"

namespace harrow::farm {

v1::RerunJobResponse RerunJob(const Call& call, const v1::RerunJobRequest& request);

}  // namespace harrow::farm
