#pragma once

#include <vector>

#include "common/model/job_file.h"
#include "coordinator/planning/new_job.h"

namespace harrow::planning {

// Checks and records which runs are measured against which. `files` has one for each run of the job, whose tasks must
// have been planned. The two runs of a pair get one `runner`.
void PairRuns(const std::vector<const RunFile*>& files, NewJob& job);

}  // namespace harrow::planning
