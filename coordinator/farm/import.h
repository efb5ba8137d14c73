#pragma once

#include "coordinator/farm/access.h"
#include "harrow/v1/history.pb.h"

namespace harrow::farm {

v1::ImportJobResponse ImportJob(const Call& call, const v1::ImportJobRequest& request);

}  // namespace harrow::farm
