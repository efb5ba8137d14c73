#pragma once

#include <string>

#include "coordinator/engine/live.h"
#include "coordinator/store/jobs.h"

// A job's life, from its admission to its final state.
namespace harrow::engine {

// For a job that has just been stored: cancels those that it supersedes, and starts what can start.
void AdmitJob(Live& live, const store::JobRecord& job);

// Takes the job as far as it can go now. Calling it again changes nothing, so any event that might matter calls it.
void AdvanceJob(Live& live, JobId id);
void AdvanceAllJobs(Live& live);

void CancelJob(Live& live, JobId id, const std::string& reason);
// The next job of a concurrency group starts once the processes of the last have ended.
void ReviewStoppedAttempts(Live& live);
void TimeOutJobs(Live& live);

// Gives up on work that has had only quarantined devices for too long.
void AbandonStrandedStages(Live& live);

}  // namespace harrow::engine
