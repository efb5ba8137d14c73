#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"

// Which files the records still point to, and which have grown old.
namespace harrow::store {

// The period in force. One that is given is stored; otherwise it is the longer of `usual` and what was given last.
absl::Duration SettlePeriod(Database& db, const std::string& name, std::optional<absl::Duration> given,
                            absl::Duration usual);

// Starts the clock of each job that has ended since the last call.
void NoteEndedJobs(Database& db, absl::Time now);

// Those that were noted before this time, and still have theirs.
std::vector<JobId> JobsWithOldLogs(Database& db, absl::Time before);
// Less those that set a level for a job name that has been in use since `active_since`.
std::vector<JobId> JobsWithOldArtifacts(Database& db, absl::Time before, absl::Time active_since);

std::vector<AttemptId> OldProbesWithoutJob(Database& db, absl::Time before);

void MarkLogsRemoved(Database& db, JobId job, absl::Time now);
std::optional<absl::Time> LogsRemovedAt(Database& db, JobId job);

// Empties their digests. A blob stays for as long as anything else needs it.
void ReleaseArtifacts(Database& db, JobId job, absl::Time now);

// Of every suite version that is current or that a job pinned, every artifact, and all that unfinished jobs hand on.
std::set<std::string> NeededBlobs(Database& db);

// Of its artifacts and its suites.
std::set<std::string> BlobsOf(Database& db, JobId job);
// Every job that has not lost its logs.
std::vector<JobId> JobsWithLogs(Database& db);
std::vector<AttemptId> EndedAttemptsOf(Database& db, JobId job);
std::optional<absl::Time> StartOfOldestOpenAttempt(Database& db);

}  // namespace harrow::store
