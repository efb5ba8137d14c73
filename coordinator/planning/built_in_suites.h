#pragma once

#include <vector>

#include "coordinator/planning/packed_suite.h"
#include "coordinator/store/files/blobs.h"

namespace harrow::planning {

// Those of deploy/suites that are compiled in, so that any farm has them without a push.
const std::vector<PackedSuite>& BuiltInSuites();

// Call before a new job is stored. It keeps the files of those that it uses, since a later release has others.
void StoreBuiltInFiles(const plan::JobPlan& job, const store::Blobs& blobs);

}  // namespace harrow::planning
