#pragma once

#include <algorithm>
#include <limits>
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
  // Once it has ended: how many cases it lost, and how many it was allowed to.
  uint32_t lost = 0;
  uint32_t max_lost = 0;
  // Once it has ended: the job whose cases it was held to, or 0 if there was none. Absent if it needs none.
  std::optional<JobId> held_to;
  // Once it has ended: how many of its cases have a metric in doubt.
  uint32_t suspects = 0;
  plan::Geomeans geomeans;
  // One for each of the plan's.
  std::vector<StageId> stages;

  // Whether its reason is news even if it has passed.
  bool HasRemarks() const {
    return lost > 0 || suspects > 0 ||
           std::ranges::count(geomeans.all(), v1::FINDING_SUSPECT, &v1::GeomeanVerdict::finding) > 0;
  }
};

// What stands in a token's place for a schedule's jobs. No token's name has a space.
inline std::string SubmitterOfSchedule(const std::string& schedule) { return "schedule " + schedule; }
inline bool IsSchedule(const std::string& submitter) { return submitter.starts_with(SubmitterOfSchedule("")); }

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

  // Where the stage is in the plan: its run, and its position in that.
  std::pair<int, int> PlaceOf(StageId stage) const;

  bool MayBeCancelledBy(const std::string& token, v1::Role role) const {
    return role == v1::ROLE_ADMIN || token == submitted_by;
  }
};

// Stores the job with its runs and stages, and fills in their ids.
void InsertJob(Database& db, JobRecord& job);
JobRecord LoadJob(Database& db, JobId job);
bool HasJob(Database& db, JobId job);
std::optional<JobId> JobOfStage(Database& db, StageId stage);
// False also for one that is gone.
bool IsUnfinished(Database& db, JobId job);

void StartJob(Database& db, JobId job, absl::Time now);
// Marks the run, and the job, as running.
void StartRun(Database& db, JobId job, RunId run, absl::Time now);
// For what the job's steps have found out.
void UpdatePlan(Database& db, const JobRecord& job);
void UpdateRun(Database& db, const RunRecord& run);
void FinishJob(Database& db, JobId job, v1::State state, const std::string& reason, absl::Time now);
void AcceptJob(Database& db, JobId job);

// An import is stored in many transactions. Meanwhile it is running, and yet has its finish, so the engine never takes
// it for work. It gets its request id at the end.
void BeginImport(Database& db, const JobRecord& job);
void SetRequestId(Database& db, JobId job, const std::optional<std::string>& request_id);
std::vector<JobId> UnfinishedImports(Database& db);

// Removes so many of its tasks, or all for -1, or the job itself once it has none. Returns whether it is gone.
bool DeleteJob(Database& db, JobId job, int max_tasks);

std::optional<JobId> FindJobByRequest(Database& db, const std::string& request_id);

// Oldest first.
std::vector<JobId> RerunsOfJob(Database& db, JobId job);
std::vector<JobId> UnfinishedJobs(Database& db);
std::vector<JobId> UnfinishedJobsInGroup(Database& db, const std::string& group);

// Whatever is empty matches all, except that the finished trials of bisections are found only by their whole name.
struct JobQuery {
  std::string name;
  // Part of the name or the number.
  std::string text;
  Names states;
  // 0 for any job.
  JobId rerun_of = 0;
  absl::Time since = absl::InfinitePast();
  JobId before = std::numeric_limits<JobId>::max();
};
// Newest first.
std::vector<JobId> FindJobs(Database& db, const JobQuery& query, int limit);

// The unfinished job that this one waits for in its concurrency group.
std::optional<JobId> JobAheadInGroup(Database& db, const JobRecord& job);

}  // namespace harrow::store
