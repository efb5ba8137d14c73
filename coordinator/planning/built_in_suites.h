#pragma once

#include <vector>

#include "coordinator/planning/packed_suite.h"

namespace harrow::planning {

// Those of deploy/suites that are compiled in, so that any farm has them without a push.
std::vector<PackedSuite> BuiltInSuites();

}  // namespace harrow::planning
