#pragma once

#include <string>

#include "coordinator/farm/live.h"
#include "coordinator/farm/planner.h"

// A job's life, from its admission to its final state.
namespace harrow::farm {

// Stores the job with its tasks and its expectations, and fills in its ids.
void StoreJob(Live& live, NewJob& job);
// Stores the job and starts what can start. Returns its id.
JobId AdmitJob(Live& live, NewJob job);

// Takes the job as far as it can go now. Calling it again changes nothing, so any event that might matter calls it.
void AdvanceJob(Live& live, JobId id);
void AdvanceAllJobs(Live& live);

void CancelJob(Live& live, JobId id, const std::string& reason);
void TimeOutJobs(Live& live);

// The unfinished job that this one waits for in its concurrency group.
std::optional<JobId> JobAheadInGroup(store::Database& db, const store::JobRecord& job);

}  // namespace harrow::farm
