#include "coordinator/store/jobs.h"

#include "common/base/error.h"
#include "coordinator/store/history.h"
#include "coordinator/store/sql/filter.h"

namespace harrow::store {

std::pair<int, int> JobRecord::PlaceOf(StageId stage) const {
  const auto run =
      std::ranges::find_if(runs, [&](const RunRecord& r) { return std::ranges::count(r.stages, stage) > 0; });
  return {static_cast<int>(run - runs.begin()),
          static_cast<int>(std::ranges::find(run->stages, stage) - run->stages.begin())};
}

void InsertJob(Database& db, JobRecord& job) {
  job.id = db.Insert(
      R"(INSERT INTO jobs (name, plan, concurrency_group, request_id, request_digest, rerun_of, submitted_by,
                           submitter_role, submitted_at, bisects)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0)))",
      job.plan.name(), job.plan, job.plan.concurrency_group(), job.request_id, job.request_digest, job.rerun_of,
      job.submitted_by, job.submitter_role, job.submitted_at, job.plan.bisects());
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
  Rows runs = db.Query(
      "SELECT id, arch, state, reason, handoff, lost, max_lost, held_to, suspects, geomeans FROM runs WHERE job = ? "
      "ORDER BY id",
      job);
  while (runs.Next()) {
    RunRecord& run = record.runs.emplace_back();
    runs.ReadInto(run.id, run.arch, run.state, run.reason, run.handoff, run.lost, run.max_lost, run.held_to,
                  run.suspects, run.geomeans);
    run.stages = db.Column<StageId>("SELECT id FROM stages WHERE run = ? ORDER BY id", run.id);
  }
  return record;
}

bool IsUnfinished(Database& db, JobId job) {
  return db.Find<bool>("SELECT 1 FROM jobs WHERE id = ? AND state IN ('queued', 'running')", job).has_value();
}

void StartJob(Database& db, JobId job, absl::Time now) {
  db.Execute("UPDATE jobs SET state = 'running', started_at = ? WHERE id = ? AND state = 'queued'", now, job);
}

void StartRun(Database& db, JobId job, RunId run, absl::Time now) {
  db.Execute("UPDATE runs SET state = 'running' WHERE id = ? AND state = 'queued'", run);
  StartJob(db, job, now);
}

void UpdatePlan(Database& db, const JobRecord& job) {
  db.Execute("UPDATE jobs SET plan = ? WHERE id = ?", job.plan, job.id);
}

void UpdateRun(Database& db, const RunRecord& run) {
  db.Execute(
      R"(UPDATE runs SET arch = ?, state = ?, reason = ?, handoff = ?, lost = ?, max_lost = ?, held_to = ?,
                         suspects = ?, geomeans = ?
         WHERE id = ?)",
      run.arch, run.state, run.reason, run.handoff, run.lost, run.max_lost, run.held_to, run.suspects, run.geomeans,
      run.id);
}

void FinishJob(Database& db, JobId job, v1::State state, const std::string& reason, absl::Time now) {
  db.Execute("UPDATE jobs SET state = ?, reason = ?, finished_at = ? WHERE id = ?", state, reason, now, job);
}

void AcceptJob(Database& db, JobId job) { db.Execute("UPDATE jobs SET accepted = 1 WHERE id = ?", job); }

void BeginImport(Database& db, const JobRecord& job) { FinishJob(db, job.id, v1::STATE_RUNNING, "", job.submitted_at); }

void SetRequestId(Database& db, JobId job, const std::optional<std::string>& request_id) {
  db.Execute("UPDATE jobs SET request_id = ? WHERE id = ?", request_id, job);
}

std::vector<JobId> UnfinishedImports(Database& db) {
  return db.Column<JobId>("SELECT id FROM jobs WHERE state = 'running' AND finished_at IS NOT NULL");
}

bool DeleteJob(Database& db, JobId job, int max_tasks) {
  const auto tasks = db.Column<TaskId>("SELECT id FROM tasks WHERE job = ? LIMIT ?", job, max_tasks);
  for (const TaskId task : tasks) {
    RemoveFromHistory(db, task);
    for (const char* sql : {"DELETE FROM cases WHERE attempt IN (SELECT id FROM attempts WHERE task = ?)",
                            "DELETE FROM artifacts WHERE attempt IN (SELECT id FROM attempts WHERE task = ?)",
                            "DELETE FROM attempts WHERE task = ?", "DELETE FROM lost_cases WHERE task = ?",
                            "UPDATE streaks SET witness = NULL WHERE witness = ?", "DELETE FROM tasks WHERE id = ?"}) {
      db.Execute(sql, task);
    }
  }
  if (!tasks.empty()) return false;
  for (const char* sql :
       {"DELETE FROM cases WHERE attempt IN (SELECT id FROM attempts WHERE job = ?)",
        "DELETE FROM artifacts WHERE attempt IN (SELECT id FROM attempts WHERE job = ?)",
        "DELETE FROM attempts WHERE job = ?",
        "DELETE FROM tallies WHERE stage IN (SELECT s.id FROM runs r JOIN stages s ON s.run = r.id WHERE r.job = ?)",
        "DELETE FROM stages WHERE run IN (SELECT id FROM runs WHERE job = ?)",
        "DELETE FROM new_cases WHERE run IN (SELECT id FROM runs WHERE job = ?)",
        "DELETE FROM signatures WHERE run IN (SELECT id FROM runs WHERE job = ?)", "DELETE FROM runs WHERE job = ?",
        "DELETE FROM versions WHERE job = ?", "DELETE FROM level_jobs WHERE job = ?",
        "DELETE FROM footprints WHERE job = ?", "DELETE FROM hook_calls WHERE job = ?",
        "UPDATE schedules SET last_job = NULL WHERE last_job = ?", "DELETE FROM retention WHERE job = ?",
        // The names that it brought to the search go with it, and other jobs may have them too.
        R"(UPDATE jobs SET is_indexed = NULL WHERE id IN (
             SELECT (SELECT job FROM history WHERE (suite, model) = (k.suite, k.model) ORDER BY variant DESC, dated DESC)
             FROM (SELECT suite, model FROM known_models WHERE job = ?1
                   UNION SELECT suite, model FROM known_cases WHERE job = ?1) k))",
        "DELETE FROM jobs WHERE id = ?"}) {
    db.Execute(sql, job);
  }
  return true;
}

bool HasJob(Database& db, JobId job) { return db.Find<bool>("SELECT 1 FROM jobs WHERE id = ?", job).has_value(); }

std::optional<JobId> JobOfStage(Database& db, StageId stage) {
  return db.Find<JobId>("SELECT r.job FROM stages s JOIN runs r ON r.id = s.run WHERE s.id = ?", stage);
}

std::vector<JobId> RerunsOfJob(Database& db, JobId job) {
  return db.Column<JobId>("SELECT id FROM jobs WHERE rerun_of = ? ORDER BY id", job);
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

std::vector<JobId> FindJobs(Database& db, const JobQuery& query, int limit) {
  return db.Column<JobId>(R"(SELECT id FROM jobs
                             WHERE id < ?1 AND ?2 IN ('', name) AND (name LIKE ?6 ESCAPE '\' OR '#' || id LIKE ?6 ESCAPE '\')
                               AND (?3 = '[]' OR state IN (SELECT value FROM json_each(?3)))
                               AND submitted_at >= ?4 AND (bisects IS NULL OR finished_at IS NULL OR ?2 != '')
                               AND id > ?7 AND ?7 IN (0, rerun_of)
                             ORDER BY id DESC LIMIT ?5)",
                          query.before, query.name, query.states, query.since, limit, Containing(query.text),
                          query.rerun_of);
}

std::optional<JobId> JobAheadInGroup(Database& db, const JobRecord& job) {
  if (job.plan.concurrency_group().empty()) return std::nullopt;
  const std::vector<JobId> group = UnfinishedJobsInGroup(db, job.plan.concurrency_group());
  return !group.empty() && group.front() < job.id ? std::optional(group.front()) : std::nullopt;
}

}  // namespace harrow::store
