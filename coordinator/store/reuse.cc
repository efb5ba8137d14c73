#include "coordinator/store/reuse.h"

namespace harrow::store {
namespace {

std::vector<KeyedStage> StagesWithKeyWhere(Database& db, const std::string& key, const std::string& condition) {
  std::vector<KeyedStage> stages;
  Rows row = db.Query(
      "SELECT s.id, r.job, coalesce(s.reused_job, r.job) FROM stages s CROSS JOIN runs r ON r.id = s.run WHERE "
      "s.reuse_key = ? AND " +
          condition,
      key);
  while (row.Next()) {
    KeyedStage& s = stages.emplace_back();
    row.ReadInto(s.stage, s.job, s.origin);
  }
  return stages;
}

}  // namespace

bool HasReuseKey(Database& db, StageId stage) {
  return db.Find<bool>("SELECT 1 FROM stages WHERE id = ? AND reuse_key IS NOT NULL", stage).has_value();
}

void SetReuseKey(Database& db, StageId stage, const std::string& key) {
  db.Execute("UPDATE stages SET reuse_key = ? WHERE id = ?", key, stage);
}

std::vector<KeyedStage> OpenStagesWithKey(Database& db, const std::string& key) {
  return StagesWithKeyWhere(db, key, "r.state IN ('queued', 'running')");
}

bool IsUnderWay(Database& db, const KeyedStage& stage) {
  return db
      .Find<bool>("SELECT 1 FROM attempts INDEXED BY open_attempts WHERE job = ? AND stage = ? AND finished_at IS NULL",
                  stage.job, stage.stage)
      .has_value();
}

std::optional<KeyedStage> PassedStageWithKey(Database& db, const std::string& key) {
  const std::vector<KeyedStage> stages = StagesWithKeyWhere(db, key, R"(r.state = 'passed'
      AND NOT EXISTS (SELECT 1 FROM retention WHERE job = r.job AND artifacts_removed_at IS NOT NULL)
      ORDER BY s.id DESC LIMIT 1)");
  return stages.empty() ? std::nullopt : std::optional(stages.front());
}

std::optional<int64_t> PlainPassOf(Database& db, TaskId task) {
  return db.Find<int64_t>("SELECT attempt FROM tasks WHERE id = ? AND outcome = 'pass' AND verdict = 'ok'", task);
}

void CopyCasesAndArtifacts(Database& db, int64_t from_attempt, int64_t to_attempt) {
  db.Execute(R"(INSERT INTO cases (attempt, number, name, outcome, status, message, seconds, metrics)
                SELECT ?2, number, name, outcome, status, message, seconds, metrics
                FROM cases WHERE attempt = ?1 AND NOT coalesce(inferred, 0))",
             from_attempt, to_attempt);
  db.Execute(R"(INSERT INTO artifacts (attempt, path, digest, size, executable, withheld)
                SELECT ?2, path, digest, size, executable, withheld FROM artifacts WHERE attempt = ?1)",
             from_attempt, to_attempt);
}

void SetReusedJob(Database& db, StageId stage, JobId job) {
  db.Execute("UPDATE stages SET reused_job = ? WHERE id = ?", job, stage);
}

std::optional<JobId> JobReusedBy(Database& db, RunId run) {
  return db.Find<JobId>("SELECT reused_job FROM stages WHERE run = ? AND reused_job IS NOT NULL", run);
}

}  // namespace harrow::store
