#pragma once

#include <vector>

#include "common/bisect/judge.h"
#include "coordinator/planning/new_job.h"
#include "coordinator/store/files/blobs.h"
#include "harrow/storage/v1/bisection.pb.h"

// The jobs that a bisection starts, and what is read from them once they have ended.
namespace harrow::bisection {

// On the hosts that ran the source's suite, since the coordinator may not be able to reach the repository.
planning::NewJob PlanListing(store::Database& db, const store::JobRecord& job, const plan::Range& range);
// Fills in the range's commits, or throws why there are none.
void ReadListing(store::Database& db, const store::Blobs& blobs, plan::Range& range);

// For one of the search's cases, with no values yet.
bisect::Target TargetOf(const plan::Search& search, const v1::Result& original);

planning::NewJob PlanTrial(store::Database& db, const store::JobRecord& job, const plan::Range& range,
                           const plan::Search& search, const plan::Trial& trial);
void ReadTrial(store::Database& db, const plan::Search& search, plan::Trial& trial);

// So far, with the attempts that are under way.
double CardSecondsOf(store::Database& db, JobId job, absl::Time now);

}  // namespace harrow::bisection
