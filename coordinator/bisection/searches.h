#pragma once

#include "coordinator/store/jobs.h"
#include "harrow/storage/v1/bisection.pb.h"

// Which searches a job needs, and among which commits.
namespace harrow::bisection {

inline constexpr int kMaxSearches = 50;

// One for the new failures or slowdowns of each cause that were last good in the same job. What an earlier bisection
// has settled is taken over, so a failure is not bisected again every night that it lasts.
void OpenSearches(store::Database& db, const store::JobRecord& job, plan::Bisection& bisection);

}  // namespace harrow::bisection
