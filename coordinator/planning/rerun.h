#pragma once

#include <optional>
#include <span>

#include "coordinator/planning/new_job.h"
#include "coordinator/planning/sources.h"
#include "coordinator/store/jobs.h"
#include "harrow/v1/farm.pb.h"

namespace harrow::planning {

// A job that repeats all or part of `old`. The request's filter must have been checked.
NewJob PlanRerun(store::Database& db, const store::JobRecord& old, const v1::RerunJobRequest& request);

// A trial of the tasks of these results, at another commit of a source. With a `paired_metric`, they are measured in
// turns with the job.
NewJob PlanTrialAt(store::Database& db, const store::JobRecord& old, const Source& source, const std::string& commit,
                   std::span<const v1::Result* const> results, const std::optional<std::string>& paired_metric,
                   bool lower_is_better);

}  // namespace harrow::planning
