#pragma once

#include "coordinator/farm/access.h"
#include "harrow/v1/farm.pb.h"

namespace harrow::farm {

v1::GetReproductionResponse GetReproduction(const Call& call, const v1::GetReproductionRequest& request);

}  // namespace harrow::farm
