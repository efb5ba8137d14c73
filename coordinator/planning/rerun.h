#pragma once

#include "coordinator/planning/new_job.h"
#include "coordinator/store/jobs.h"
#include "harrow/v1/farm.pb.h"

namespace harrow::planning {

// A job that repeats all or part of `old`. The request's filter must have been checked.
NewJob PlanRerun(store::Database& db, const store::JobRecord& old, const v1::RerunJobRequest& request);

}  // namespace harrow::planning
