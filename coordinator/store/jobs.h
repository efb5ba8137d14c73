#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "common/model/suite_file.h"
#include "coordinator/store/sql/database.h"

namespace harrow::store {

struct RunRecord {
  RunId id = 0;
  // Empty until a known device fits the run.
  std::string arch;
  v1::State state = v1::STATE_QUEUED;
  std::string reason;
  plan::Handoff handoff;
  // One for each of the plan's.
  std::vector<StageId> stages;
};

struct JobRecord {
  JobId id = 0;
  plan::JobPlan plan;
  std::optional<std::string> request_id;
  std::string request_digest;
  std::optional<JobId> rerun_of;
  std::string submitted_by;
  // Of that token. A schedule counts as an admin.
  v1::Role submitter_role = v1::ROLE_UNSPECIFIED;
  absl::Time submitted_at;
  std::optional<absl::Time> started_at;
  std::optional<absl::Time> finished_at;
  v1::State state = v1::STATE_QUEUED;
  std::string reason;
  // One for each of the plan's.
  std::vector<RunRecord> runs;
};

// Stores the job with its runs and stages, and fills in their ids.
void InsertJob(Database& db, JobRecord& job);
JobRecord LoadJob(Database& db, JobId job);

// Marks the run, and the job, as running.
void StartRun(Database& db, JobId job, RunId run, absl::Time now);
void UpdateRun(Database& db, const RunRecord& run);
void FinishJob(Database& db, JobId job, v1::State state, const std::string& reason, absl::Time now);

// Reads an id, `last` or a name, the last two with an optional `~N`. Throws NotFound.
JobId ResolveJob(Database& db, const std::string& reference);
// Newest first.
std::vector<JobId> JobsNamed(Database& db, const std::string& name, const Names& states);
std::optional<JobId> FindJobByRequest(Database& db, const std::string& request_id);

// Oldest first.
std::vector<JobId> UnfinishedJobs(Database& db);
std::vector<JobId> UnfinishedJobsInGroup(Database& db, const std::string& group);

// Newest first, from the first older than `before`. An empty name, or no states, matches all.
std::vector<JobId> JobsBefore(Database& db, JobId before, const std::string& name, const Names& states, int limit);

// The unfinished job that this one waits for in its concurrency group.
std::optional<JobId> JobAheadInGroup(Database& db, const JobRecord& job);

}  // namespace harrow::store
