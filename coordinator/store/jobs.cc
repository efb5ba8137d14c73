#include "coordinator/store/jobs.h"

#include <absl/strings/numbers.h>

#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow::store {
namespace {

// A partial rerun that passes must not make its name look green. Trials have a name of their own.
std::optional<JobId> NthLatestWholeJob(Database& db, const std::string& name, uint32_t n) {
  Rows row = db.Query(
      "SELECT id, iif(rerun_of IS NULL, NULL, plan) FROM jobs WHERE name = ? ORDER BY submitted_at DESC, id DESC",
      name);
  while (row.Next()) {
    const auto id = row.Read<JobId>();
    // Plans are large and only a rerun's matters, so the others read as empty.
    const auto plan = row.Read<plan::JobPlan>();
    if ((!plan.is_partial() || plan.is_trial()) && n-- == 0) return id;
  }
  return std::nullopt;
}

}  // namespace

void InsertJob(Database& db, JobRecord& job) {
  job.id = db.Insert(
      R"(INSERT INTO jobs (name, plan, concurrency_group, request_id, request_digest, rerun_of, submitted_by,
                           submitter_role, submitted_at)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?))",
      job.plan.name(), job.plan, job.plan.concurrency_group(), job.request_id, job.request_digest, job.rerun_of,
      job.submitted_by, job.submitter_role, job.submitted_at);
  for (int i = 0; i < job.plan.runs_size(); ++i) {
    const plan::RunPlan& plan = job.plan.runs(i);
    RunRecord& run = job.runs.at(i);
    run.id = db.Insert("INSERT INTO runs (job, name, arch, state, reason, handoff) VALUES (?, ?, ?, ?, ?, ?)", job.id,
                       plan.id(), run.arch, run.state, run.reason, run.handoff);
    run.stages.clear();
    for (const plan::StagePlan& stage : plan.stages()) {
      run.stages.push_back(db.Insert("INSERT INTO stages (run, suite) VALUES (?, ?)", run.id, stage.suite().name()));
    }
  }
}

JobRecord LoadJob(Database& db, JobId job) {
  JobRecord record = {.id = job};
  Rows row = db.Query(
      R"(SELECT plan, request_id, request_digest, rerun_of, submitted_by, submitter_role, submitted_at, started_at,
                finished_at, state, reason
         FROM jobs WHERE id = ?)",
      job);
  if (!row.Next()) throw NotFound("there is no job {}; `harrow jobs` lists them", job);
  row.ReadInto(record.plan, record.request_id, record.request_digest, record.rerun_of, record.submitted_by,
               record.submitter_role, record.submitted_at, record.started_at, record.finished_at, record.state,
               record.reason);
  for (Rows runs = db.Query("SELECT id, arch, state, reason, handoff FROM runs WHERE job = ? ORDER BY id", job);
       runs.Next();) {
    RunRecord& run = record.runs.emplace_back();
    runs.ReadInto(run.id, run.arch, run.state, run.reason, run.handoff);
    run.stages = db.Column<StageId>("SELECT id FROM stages WHERE run = ? ORDER BY id", run.id);
  }
  return record;
}

void StartRun(Database& db, JobId job, RunId run, absl::Time now) {
  db.Execute("UPDATE runs SET state = 'running' WHERE id = ? AND state = 'queued'", run);
  db.Execute("UPDATE jobs SET state = 'running', started_at = ? WHERE id = ? AND state = 'queued'", now, job);
}

void UpdateRun(Database& db, const RunRecord& run) {
  db.Execute("UPDATE runs SET arch = ?, state = ?, reason = ?, handoff = ? WHERE id = ?", run.arch, run.state,
             run.reason, run.handoff, run.id);
}

void FinishJob(Database& db, JobId job, v1::State state, const std::string& reason, absl::Time now) {
  db.Execute("UPDATE jobs SET state = ?, reason = ?, finished_at = ? WHERE id = ?", state, reason, now, job);
}

JobId ResolveJob(Database& db, const std::string& reference) {
  if (JobId id = 0;
      reference.find_first_not_of("0123456789") == std::string::npos && absl::SimpleAtoi(reference, &id)) {
    if (!db.Find<JobId>("SELECT id FROM jobs WHERE id = ?", id)) {
      throw NotFound("there is no job {}; `harrow jobs` lists them", id);
    }
    return id;
  }
  const size_t tilde = reference.find('~');
  const std::string name = reference.substr(0, tilde);
  uint32_t back = 0;
  if (name.empty() || (tilde != std::string::npos && !absl::SimpleAtoi(reference.substr(tilde + 1), &back))) {
    throw InvalidInput("{} does not name a job; give an id, `last`, a name, or NAME~1 for the one before",
                       Quoted(reference));
  }
  const auto nth_latest = [&](uint32_t n) {
    return name == "last" ? db.Find<JobId>("SELECT id FROM jobs ORDER BY id DESC LIMIT 1 OFFSET ?", n)
                          : NthLatestWholeJob(db, name, n);
  };
  if (const std::optional<JobId> id = nth_latest(back)) return *id;
  if (nth_latest(0)) {
    throw NotFound("{} goes further back than there are jobs; `harrow jobs` lists them", Quoted(reference));
  }
  const Names names =
      db.Column<std::string>("SELECT DISTINCT name FROM (SELECT name FROM jobs ORDER BY id DESC LIMIT 1000)");
  if (names.empty()) throw NotFound("there are no jobs yet; submit one with `harrow submit JOB.yaml`");
  throw NotFound("{}", UnknownName("job", name, names));
}

std::vector<JobId> JobsNamed(Database& db, const std::string& name, const Names& states) {
  return db.Column<JobId>(R"(SELECT id FROM jobs WHERE name = ? AND state IN (SELECT value FROM json_each(?))
                             ORDER BY submitted_at DESC, id DESC)",
                          name, states);
}

std::optional<JobId> FindJobByRequest(Database& db, const std::string& request_id) {
  return db.Find<JobId>("SELECT id FROM jobs WHERE request_id = ?", request_id);
}

std::vector<JobId> UnfinishedJobs(Database& db) {
  return db.Column<JobId>("SELECT id FROM jobs INDEXED BY unfinished_jobs WHERE finished_at IS NULL ORDER BY id");
}

std::vector<JobId> UnfinishedJobsInGroup(Database& db, const std::string& group) {
  return db.Column<JobId>("SELECT id FROM jobs WHERE finished_at IS NULL AND concurrency_group = ? ORDER BY id", group);
}

std::vector<JobId> JobsBefore(Database& db, JobId before, const std::string& name, const Names& states, int limit) {
  return db.Column<JobId>(R"(SELECT id FROM jobs
                             WHERE id < ?1 AND ?2 IN ('', name) AND (?3 = '[]' OR state IN (SELECT value FROM json_each(?3)))
                             ORDER BY id DESC LIMIT ?4)",
                          before, name, states, limit);
}

std::optional<JobId> JobAheadInGroup(Database& db, const JobRecord& job) {
  if (job.plan.concurrency_group().empty()) return std::nullopt;
  const std::vector<JobId> group = UnfinishedJobsInGroup(db, job.plan.concurrency_group());
  return !group.empty() && group.front() < job.id ? std::optional(group.front()) : std::nullopt;
}

}  // namespace harrow::store
