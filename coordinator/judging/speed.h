#pragma once

#include <string>
#include <vector>

#include "coordinator/judging/criteria.h"
#include "coordinator/verdict/gate.h"

// What the metrics of many tasks say together.
namespace harrow::judging {

// For a stage whose tasks have all ended. Where history makes a geomean suspect, it marks and returns a few tasks that
// should be measured in pairs. Each geomean gets one such sample.
std::vector<TaskId> SampleSuspectGeomeans(store::Database& db, const Criteria& criteria);

// For a run whose tasks have all ended.
verdict::Speed SpeedOf(store::Database& db, const store::JobRecord& job, int run);

}  // namespace harrow::judging
