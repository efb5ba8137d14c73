#pragma once

#include <span>

#include "coordinator/planning/new_job.h"
#include "coordinator/planning/sources.h"
#include "coordinator/store/jobs.h"
#include "harrow/v1/farm.pb.h"

namespace harrow::planning {

// A job that repeats all or part of `old`. The request's filter must have been checked.
NewJob PlanRerun(store::Database& db, const store::JobRecord& old, const v1::RerunJobRequest& request);

struct TrialAtCommit {
  Source source;
  std::string commit;
  // It runs their tasks.
  std::span<const v1::Result* const> results;
  // If the commit is the job's own.
  bool keeps_own_builds = true;
  // If not empty, it is measured in turns with the job.
  std::string paired_metric;
  bool lower_is_better = true;
};
NewJob PlanTrialAt(store::Database& db, const store::JobRecord& old, const TrialAtCommit& trial);

}  // namespace harrow::planning
