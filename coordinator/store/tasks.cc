#include "coordinator/store/tasks.h"

#include "coordinator/store/cases/cases.h"
#include "coordinator/store/cases/losses.h"
#include "coordinator/store/sql/filter.h"

namespace harrow::store {
namespace {

constexpr const char* kSelectTasks = "SELECT variant, model, list, kind, size FROM tasks";
constexpr const char* kIsRepeated = "(kind IS NULL OR kind = 'gone' OR (kind = 'discover' AND outcome IS NOT 'pass'))";

std::vector<TaskSpec> ReadTasks(Rows row) {
  std::vector<TaskSpec> tasks;
  while (row.Next()) {
    TaskSpec& task = tasks.emplace_back();
    row.ReadInto(task.variant, task.model, task.list, task.kind);
    if (auto size = row.Read<std::optional<storage::v1::TaskSize>>()) {
      task.size = std::make_shared<storage::v1::TaskSize>(std::move(*size));
    }
  }
  return tasks;
}

void CountFinished(Database& db, StageId stage, v1::Outcome outcome, v1::Verdict verdict, int64_t tasks) {
  if (tasks == 0) return;
  db.Execute(R"(INSERT INTO tallies (stage, outcome, verdict, tasks) VALUES (?, ?, ?, ?)
                ON CONFLICT DO UPDATE SET tasks = tasks + excluded.tasks)",
             stage, outcome, verdict, tasks);
}

}  // namespace

TaskId InsertTask(Database& db, JobId job, StageId stage, const TaskSpec& task) {
  return db.Insert(R"(INSERT INTO tasks (job, stage, variant, model, list, expected_seconds, size, kind)
                      VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, '')))",
                   job, stage, task.variant, task.model, task.list, task.expected_seconds,
                   task.size ? std::optional(*task.size) : std::nullopt, task.kind);
}

TaskSpec LoadTask(Database& db, TaskId task) {
  static const std::string kSql = fmt::format("{} WHERE id = ?", kSelectTasks);
  return ReadTasks(db.Query(kSql, task)).at(0);
}

StageId StageOf(Database& db, TaskId task) {
  return db.Find<StageId>("SELECT stage FROM tasks WHERE id = ?", task).value_or(0);
}

std::map<std::pair<std::string, std::string>, TaskId> TaskIdsOf(Database& db, StageId stage) {
  std::map<std::pair<std::string, std::string>, TaskId> ids;
  for (Rows row = db.Query("SELECT variant, model, id FROM tasks WHERE stage = ? AND kind IS NULL", stage);
       row.Next();) {
    std::pair<std::string, std::string> name;
    row.ReadInto(name.first, name.second);
    ids.emplace(std::move(name), row.Read<TaskId>());
  }
  return ids;
}

JobId JobOf(Database& db, TaskId task) {
  return db.Find<JobId>("SELECT job FROM tasks WHERE id = ?", task).value_or(0);
}

QueuedTask AsQueued(Database& db, TaskId task) {
  QueuedTask queued = {.id = task};
  Rows row = db.Query("SELECT expected_seconds, size FROM tasks WHERE id = ?", task);
  if (row.Next()) row.ReadInto(queued.expected_seconds, queued.size);
  return queued;
}

std::optional<QueuedTask> FirstUnfinishedTask(Database& db, StageId stage) {
  const auto task = db.Find<TaskId>("SELECT id FROM tasks WHERE stage = ? AND outcome IS NULL ORDER BY id", stage);
  return task ? std::optional(AsQueued(db, *task)) : std::nullopt;
}

std::vector<TaskSpec> TasksOf(Database& db, StageId stage, int limit) {
  return ReadTasks(
      db.Query(fmt::format("{} WHERE stage = ? AND {} ORDER BY id LIMIT ?", kSelectTasks, kIsRepeated), stage, limit));
}

std::vector<TaskSpec> TasksJudged(Database& db, StageId stage, const std::vector<v1::Verdict>& verdicts,
                                  bool or_losing) {
  return ReadTasks(db.Query(fmt::format(R"({} WHERE stage = ? AND {}
                                             AND (verdict IN (SELECT value FROM json_each(?)) OR kind = 'discover' OR
                                                  (? AND EXISTS (SELECT 1 FROM lost_cases WHERE task = tasks.id)))
                                           ORDER BY id)",
                                        kSelectTasks, kIsRepeated),
                            stage, WordsOf<v1::Verdict>(verdicts), or_losing));
}

void ForEachUnstartedTask(Database& db, StageId stage, absl::FunctionRef<void(const QueuedTask&)> visit) {
  Rows row = db.Query(
      R"(SELECT id, expected_seconds, size FROM tasks
         WHERE stage = ? AND outcome IS NULL AND attempts = 0 AND is_batched IS NULL AND kind IS NOT 'gone' ORDER BY id)",
      stage);
  for (QueuedTask task; row.Next(); visit(task)) row.ReadInto(task.id, task.expected_seconds, task.size);
}

std::vector<TaskId> StartedTasks(Database& db, StageId stage) {
  return db.Column<TaskId>("SELECT id FROM tasks WHERE stage = ? AND outcome IS NULL AND attempts > 0 ORDER BY id",
                           stage);
}

void FinishTask(Database& db, StageId stage, TaskId task, const TaskResult& result) {
  const int64_t finished =
      db.Execute("UPDATE tasks SET attempt = ?, outcome = ?, verdict = ?, message = ? WHERE id = ? AND outcome IS NULL",
                 result.attempt, result.outcome, result.verdict, result.message, task);
  CountFinished(db, stage, result.outcome, result.verdict, finished);
}

std::vector<UncountedTask> TasksOfKind(Database& db, StageId stage, storage::v1::TaskKind kind) {
  std::vector<UncountedTask> tasks;
  Rows row = db.Query("SELECT id, outcome, message FROM tasks WHERE stage = ? AND kind = ? ORDER BY id", stage, kind);
  while (row.Next()) {
    UncountedTask& task = tasks.emplace_back();
    row.ReadInto(task.id, task.outcome, task.message);
  }
  return tasks;
}

void FinishUncounted(Database& db, const UncountedTask& task) {
  db.Execute("UPDATE tasks SET outcome = ?, message = ? WHERE id = ?", task.outcome, task.message, task.id);
}

bool ReopenTask(Database& db, TaskId task) {
  const bool was_finished = db.Execute(R"(UPDATE tallies SET tasks = tasks - 1
                    WHERE (stage, outcome, verdict) = (SELECT stage, outcome, verdict FROM tasks WHERE id = ?))",
                                       task) > 0;
  db.Execute("DELETE FROM tallies WHERE tasks = 0 AND stage = (SELECT stage FROM tasks WHERE id = ?)", task);
  db.Execute("UPDATE tasks SET attempt = NULL, outcome = NULL, verdict = NULL, message = NULL WHERE id = ?", task);
  ForgetVerdicts(db, task);
  ForgetLosses(db, task);
  return was_finished;
}

void AbandonTasks(Database& db, StageId stage, const std::string& message) {
  const int64_t abandoned = db.Execute(
      R"(UPDATE tasks SET outcome = 'not_run', verdict = 'missing', message = ?,
                          attempt = (SELECT id FROM attempts WHERE id = tasks.attempt AND voided IS NULL)
         WHERE stage = ? AND outcome IS NULL AND kind IS NULL)",
      message, stage);
  CountFinished(db, stage, v1::OUTCOME_NOT_RUN, v1::VERDICT_MISSING, abandoned);
  db.Execute("UPDATE tasks SET outcome = 'not_run', message = ? WHERE stage = ? AND outcome IS NULL", message, stage);
}

void AbandonTask(Database& db, StageId stage, TaskId task, const std::string& message) {
  db.Execute("UPDATE tasks SET outcome = 'not_run', verdict = 'missing', message = ? WHERE id = ?", message, task);
  CountFinished(db, stage, v1::OUTCOME_NOT_RUN, v1::VERDICT_MISSING, 1);
}

void AddTally(Database& db, StageId stage, v1::Tally& tally) {
  for (Rows row = db.Query("SELECT tasks, outcome, verdict FROM tallies WHERE stage = ?", stage); row.Next();) {
    const auto tasks = row.Read<uint32_t>();
    tally.set_finished(tally.finished() + tasks);
    (*tally.mutable_outcomes())[row.Read<std::string>()] += tasks;
    (*tally.mutable_verdicts())[row.Read<std::string>()] += tasks;
  }
}

void CountCases(Database& db, StageId stage, verdict::CaseCounts& counts) {
  // In two steps, because sorting every case into its group would take several times as long.
  Rows row = db.Query(R"(SELECT count(*), coalesce(c.verdict, t.verdict, 'missing'), c.inferred
                         FROM tasks t LEFT JOIN cases c ON c.attempt = t.attempt
                         WHERE t.stage = ? AND t.kind IS NULL AND c.verdict IS NOT 'ok' GROUP BY 2, 3)",
                      stage);
  while (row.Next()) {
    const auto cases = row.Read<size_t>();
    const auto verdict = row.Read<v1::Verdict>();
    counts.by_verdict[verdict] += cases;
    if (row.Read<bool>() && verdict == v1::VERDICT_MISSING) counts.unreached += cases;
  }
  counts.by_verdict[v1::VERDICT_OK] += db.Find<size_t>(
                                             R"(SELECT count(*) FROM tasks t JOIN cases c ON c.attempt = t.attempt
               WHERE t.stage = ? AND t.kind IS NULL AND c.verdict = 'ok')",
                                             stage)
                                           .value_or(0);
}

size_t CountNewFailures(Database& db, StageId stage) {
  return db
      .Find<size_t>(R"(SELECT count(*) FROM tasks t CROSS JOIN cases c ON c.attempt = t.attempt
                       WHERE t.stage = ? AND t.verdict = 'new_failure' AND c.verdict = 'new_failure')",
                    stage)
      .value_or(0);
}

}  // namespace harrow::store
