#pragma once

#include "coordinator/farm/access.h"

namespace harrow::farm {

v1::CheckIntegrityResponse CheckIntegrity(const Call& call, const v1::CheckIntegrityRequest& request);

}  // namespace harrow::farm
