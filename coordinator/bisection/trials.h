#pragma once

#include <algorithm>
#include <set>
#include <vector>

#include "coordinator/planning/new_job.h"
#include "coordinator/store/files/blobs.h"
#include "harrow/storage/v1/bisection.pb.h"

// The jobs that a bisection starts, and what is read from them once they have ended.
namespace harrow::bisection {

// On the hosts that ran the source's suite, since the coordinator may not be able to reach the repository.
planning::NewJob PlanListing(store::Database& db, const store::JobRecord& job, const plan::Range& range);
// Fills in the range's commits, or throws why there are none.
void ReadListing(store::Database& db, const store::Blobs& blobs, plan::Range& range);

inline bool IsOpen(const plan::Trial& trial) { return !trial.has_ended(); }

template <typename Predicate>
void EraseTrials(google::protobuf::RepeatedPtrField<plan::Trial>& trials, const Predicate& is_unwanted) {
  trials.erase(std::remove_if(trials.begin(), trials.end(), is_unwanted), trials.end());
}

using Cases = std::vector<const v1::Result*>;
inline Cases ExampleOf(const plan::Search& search) { return {&search.shown().example()}; }
inline Cases OthersOf(const plan::Search& search) {
  return {search.others().pointer_begin(), search.others().pointer_end()};
}

// Of some of the search's cases, which are all of one run.
planning::NewJob PlanTrial(store::Database& db, const store::JobRecord& job, const plan::Range& range,
                           const plan::Search& search, const Cases& cases, size_t commit);
void ReadTrial(store::Database& db, const Cases& cases, plan::Trial& trial);

// The runs that the search's trials at a commit took from a job outside its bisection.
std::set<std::string> RunsFromBefore(store::Database& db, const plan::Search& search, size_t commit);
// Whether other runs need the one that has the range's source.
bool HasBuilds(const store::JobRecord& job, const plan::Range& range);

// So far, with the attempts that are under way.
double CardSecondsOf(store::Database& db, JobId job, absl::Time now);

}  // namespace harrow::bisection
