#pragma once

#include <string>

#include "coordinator/judging/criteria.h"
#include "coordinator/planning/stage.h"
#include "coordinator/verdict/slowdown.h"

// Whether older code can be run beside a task.
namespace harrow::judging {

verdict::OldSide OldSideInRun(store::Database& db, const Criteria& criteria, const Against& against,
                              const store::SeriesKey& key);

// As that job ran it. `agent` is where the task has just run.
verdict::OldSide OldSideInJob(store::Database& db, const Criteria& criteria, JobId job, const store::SeriesKey& key,
                              const std::string& agent);

// An environment that is built again may get newer packages, and then it is no old side. Empty if they are the same.
std::string VersionThatMoved(store::Database& db, const planning::StageCode& old_side, const Values& versions);

}  // namespace harrow::judging
