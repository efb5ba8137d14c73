#include "coordinator/store/retention.h"

#include <algorithm>

#include "harrow/storage/v1/plan.pb.h"

namespace harrow::store {
namespace {

void AddSuiteVersions(const storage::v1::JobPlan& job, std::set<std::string>& digests) {
  for (const auto& run : job.runs()) {
    for (const auto& stage : run.stages()) digests.insert(stage.suite().version());
  }
}

}  // namespace

absl::Duration SettlePeriod(Database& db, const std::string& name, std::optional<absl::Duration> given,
                            absl::Duration usual) {
  if (given) db.Execute("REPLACE INTO retention_periods VALUES (?, ?)", name, absl::ToInt64Milliseconds(*given));
  const auto last = db.Find<int64_t>("SELECT milliseconds FROM retention_periods WHERE name = ?", name);
  return given.value_or(std::max(usual, absl::Milliseconds(last.value_or(0))));
}

void NoteEndedJobs(Database& db, absl::Time now) {
  db.Execute(R"(INSERT INTO retention (job, noted_at)
                SELECT id, ? FROM (SELECT id FROM jobs EXCEPT SELECT job FROM retention
                                   EXCEPT SELECT id FROM jobs WHERE finished_at IS NULL))",
             now);
}

std::vector<JobId> JobsWithOldLogs(Database& db, absl::Time before) {
  return db.Column<JobId>("SELECT job FROM retention WHERE noted_at < ? AND logs_removed_at IS NULL", before);
}

std::vector<JobId> JobsWithOldArtifacts(Database& db, absl::Time before, absl::Time active_since) {
  // A name's next level is that of its last job, or is set by one of its last three.
  return db.Column<JobId>(R"(
      WITH measured AS (
        SELECT id, row_number() OVER name AS age, first_value(submitted_at) OVER name AS latest
        FROM jobs WHERE id IN (SELECT job FROM level_jobs) AND rerun_of IS NULL
        WINDOW name AS (PARTITION BY name, submitted_by ORDER BY id DESC))
      SELECT job FROM retention WHERE noted_at < ? AND artifacts_removed_at IS NULL
      EXCEPT SELECT level_job FROM level_jobs JOIN measured ON id = job WHERE age <= 3 AND latest > ?)",
                          before, active_since);
}

std::vector<AttemptId> OldProbesWithoutJob(Database& db, absl::Time before) {
  return db.Column<AttemptId>("SELECT lease FROM attempts WHERE job IS NULL AND finished_at < ?", before);
}

void MarkLogsRemoved(Database& db, JobId job, absl::Time now) {
  db.Execute("UPDATE retention SET logs_removed_at = ? WHERE job = ?", now, job);
}

std::optional<absl::Time> LogsRemovedAt(Database& db, JobId job) {
  return db.Find<absl::Time>("SELECT logs_removed_at FROM retention WHERE job = ? AND logs_removed_at NOTNULL", job);
}

void ReleaseArtifacts(Database& db, JobId job, absl::Time now) {
  db.Execute("UPDATE artifacts SET digest = '' WHERE attempt IN (SELECT id FROM attempts WHERE job = ?)", job);
  db.Execute("UPDATE retention SET artifacts_removed_at = ? WHERE job = ?", now, job);
}

std::set<std::string> NeededBlobs(Database& db) {
  std::set<std::string> digests;
  for (Rows row = db.Query("SELECT DISTINCT digest FROM artifacts WHERE digest > ''"); row.Next();) {
    digests.insert(row.Read<std::string>());
  }
  for (const auto& suite : db.Column<storage::v1::SuiteSpec>("SELECT spec FROM suites WHERE is_built_in IS NULL")) {
    digests.insert(suite.version());
  }
  for (Rows row = db.Query("SELECT plan FROM jobs"); row.Next();) {
    AddSuiteVersions(row.Read<storage::v1::JobPlan>(), digests);
  }
  for (const auto& handoff : db.Column<storage::v1::Handoff>(
           "SELECT handoff FROM runs WHERE job IN (SELECT id FROM jobs WHERE finished_at IS NULL)")) {
    for (const v1::Artifact& artifact : handoff.artifacts()) digests.insert(artifact.digest());
  }
  // An import's suite has no version.
  digests.erase("");
  return digests;
}

std::set<std::string> BlobsOf(Database& db, JobId job) {
  const Names artifacts = db.Column<std::string>(
      "SELECT digest FROM artifacts WHERE attempt IN (SELECT id FROM attempts WHERE job = ?)", job);
  std::set<std::string> digests(artifacts.begin(), artifacts.end());
  for (const auto& plan : db.Column<storage::v1::JobPlan>("SELECT plan FROM jobs WHERE id = ?", job)) {
    AddSuiteVersions(plan, digests);
  }
  digests.erase("");
  return digests;
}

std::vector<JobId> JobsWithLogs(Database& db) {
  return db.Column<JobId>("SELECT id FROM jobs EXCEPT SELECT job FROM retention WHERE logs_removed_at NOTNULL");
}

std::vector<AttemptId> EndedAttemptsOf(Database& db, JobId job) {
  return db.Column<AttemptId>("SELECT lease FROM attempts WHERE job = ? AND finished_at NOTNULL", job);
}

std::optional<absl::Time> StartOfOldestOpenAttempt(Database& db) {
  return db.Find<absl::Time>("SELECT started_at FROM attempts WHERE finished_at IS NULL ORDER BY started_at LIMIT 1");
}

}  // namespace harrow::store
