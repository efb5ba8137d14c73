#include "coordinator/store/history.h"

#include <fmt/core.h>

#include "common/model/project.h"
#include "coordinator/store/sql/filter.h"

namespace harrow::store {
namespace {

// As `t`, so that a FilterClause applies.
constexpr const char* kSelectPastTasks = R"(
    SELECT t.task, t.job, j.name, j.state, j.rerun_of IS NOT NULL, j.submitted_by, t.dated, t.attempt, t.card_model,
           t.outcome, t.verdict, t.suite, t.model, t.variant
    FROM history t CROSS JOIN jobs j ON j.id = t.job)";

PastTask ReadPastTask(Rows& row) {
  PastTask t;
  row.ReadInto(t.task, t.job, t.job_name, t.job_state, t.is_rerun, t.submitter, t.dated, t.attempt, t.card_model,
               t.outcome, t.verdict);
  return t;
}

}  // namespace

void AddToHistory(Database& db, TaskId task) {
  db.Execute(R"(REPLACE INTO history (suite, model, variant, dated, task, job, attempt, card_model, outcome, verdict,
                                      arch, seconds)
                SELECT s.suite, t.model, t.variant, j.submitted_at, t.id, j.id, a.id, a.card_model, t.outcome,
                       coalesce(t.verdict, 'skipped'), a.arch, a.seconds
                FROM tasks t JOIN stages s ON s.id = t.stage JOIN jobs j ON j.id = t.job
                JOIN attempts a ON a.id = t.attempt WHERE t.id = ?)",
             task);
  const int64_t added = db.Execute(R"(INSERT OR IGNORE INTO named_series (job_name, suite, model, variant, card_model)
                SELECT j.name, s.suite, t.model, t.variant, a.card_model
                FROM tasks t JOIN stages s ON s.id = t.stage JOIN jobs j ON j.id = t.job
                JOIN attempts a ON a.id = t.attempt WHERE t.id = ?)",
                                   task);
  if (added == 0) return;
  db.Execute(R"(INSERT OR IGNORE INTO series (suite, model, variant, card_model)
                SELECT s.suite, t.model, t.variant, a.card_model
                FROM tasks t JOIN stages s ON s.id = t.stage JOIN attempts a ON a.id = t.attempt WHERE t.id = ?)",
             task);
}

void RemoveFromHistory(Database& db, TaskId task) {
  db.Execute(R"(DELETE FROM history WHERE (suite, model, variant, dated, task) = (
                  SELECT s.suite, t.model, t.variant, j.submitted_at, t.id
                  FROM tasks t JOIN stages s ON s.id = t.stage JOIN jobs j ON j.id = t.job WHERE t.id = ?))",
             task);
  db.Execute(R"(DELETE FROM named_series AS e
                WHERE (job_name, suite, model, variant) = (
                  SELECT j.name, s.suite, t.model, t.variant
                  FROM tasks t JOIN stages s ON s.id = t.stage JOIN jobs j ON j.id = t.job WHERE t.id = ?)
                AND NOT EXISTS (SELECT 1 FROM history h CROSS JOIN jobs j ON j.id = h.job
                                WHERE (j.name, h.suite, h.model, h.variant, h.card_model) =
                                      (e.job_name, e.suite, e.model, e.variant, e.card_model)))",
             task);
  db.Execute(R"(DELETE FROM series AS e
                WHERE (suite, model, variant) = (
                  SELECT s.suite, t.model, t.variant FROM tasks t JOIN stages s ON s.id = t.stage WHERE t.id = ?)
                AND NOT EXISTS (SELECT 1 FROM history WHERE (suite, model, variant, card_model) =
                                                            (e.suite, e.model, e.variant, e.card_model)))",
             task);
}

std::vector<PastTask> AnswersBefore(Database& db, const SeriesKey& key, const std::string& card_model,
                                    absl::Time before, int limit) {
  std::vector<PastTask> tasks;
  Rows row = db.Query(fmt::format(R"({} WHERE (t.suite, t.model, t.variant) = (?, ?, ?) AND t.dated < ?
                                       AND (?5 = '' OR t.card_model IN ('', ?5)) AND t.outcome NOT IN ('error', 'not_run')
                                     ORDER BY t.dated DESC, t.task DESC LIMIT ?)",
                                  kSelectPastTasks),
                      key.suite, key.model, key.variant, before, card_model, limit);
  while (row.Next()) tasks.push_back(ReadPastTask(row));
  return tasks;
}

std::optional<PastTask> TaskInJob(Database& db, const SeriesKey& key, JobId job, const std::string& run) {
  Rows row = db.Query(fmt::format(R"({} CROSS JOIN tasks p ON p.id = t.task CROSS JOIN stages s ON s.id = p.stage
                                     CROSS JOIN runs r ON r.id = s.run
                                     WHERE (t.suite, t.model, t.variant, t.job) = (?1, ?2, ?3, ?4)
                                       AND t.dated = (SELECT submitted_at FROM jobs WHERE id = ?4)
                                     ORDER BY r.name != ?5, t.task)",
                                  kSelectPastTasks),
                      key.suite, key.model, key.variant, job, run);
  return row.Next() ? std::optional(ReadPastTask(row)) : std::nullopt;
}

RunOfTask RunOf(Database& db, TaskId task) {
  RunOfTask run;
  Rows row = db.Query(
      R"(SELECT r.name, r.arch, s.scope FROM tasks t JOIN stages s ON s.id = t.stage JOIN runs r ON r.id = s.run
         WHERE t.id = ?)",
      task);
  if (row.Next()) row.ReadInto(run.name, run.arch, run.scope);
  return run;
}

std::map<SeriesKey, std::set<std::string>> CardModelsBySeries(Database& db, const v1::Filter& filter,
                                                              const std::string& job_name) {
  const FilterClause clause = FilterClause::OverHistory(filter);
  // Both take the name, so that the clause's parameters follow it either way.
  const char* source = job_name.empty() ? "series t WHERE ? = ''" : "named_series t WHERE t.job_name = ?";
  Rows row = db.Query(
      fmt::format("SELECT DISTINCT t.suite, t.model, t.variant, t.card_model FROM {} {}", source, clause.sql()),
      job_name);
  clause.BindTo(row);
  std::map<SeriesKey, std::set<std::string>> card_models;
  for (SeriesKey key; row.Next(); card_models[key].insert(row.Read<std::string>())) {
    row.ReadInto(key.suite, key.model, key.variant);
  }
  return card_models;
}

// On meeting a job of another name, it jumps to the date of the next older job of this name. So it costs as much as the
// series or the list of such jobs, whichever is shorter.
void GoBackThrough(Database& db, const SeriesKey& key, const std::string& job_name,
                   const std::function<bool(const PastTask&)>& visit) {
  const std::string sql = fmt::format(R"({} WHERE (t.suite, t.model, t.variant) = (?, ?, ?) AND t.dated <= ?
                                         ORDER BY t.dated DESC, t.task DESC)",
                                      kSelectPastTasks);
  for (std::optional<absl::Time> jump = absl::InfiniteFuture(); jump;) {
    absl::Time reached = *jump;
    jump.reset();
    for (Rows row = db.Query(sql, key.suite, key.model, key.variant, reached); row.Next();) {
      const PastTask task = ReadPastTask(row);
      if (job_name.empty() || task.job_name == job_name) {
        if (!visit(task)) return;
        reached = task.dated;
      } else if (task.dated < reached) {
        jump = db.Find<absl::Time>("SELECT submitted_at FROM jobs WHERE name = ? AND submitted_at <= ? ORDER BY 1 DESC",
                                   job_name, task.dated);
        break;
      }
    }
  }
}

void ForEachSeries(Database& db, const v1::Filter& filter, absl::Time since, const std::string& job_name,
                   const std::function<void(const SeriesKey&, const std::vector<PastTask>&)>& visit) {
  const FilterClause clause = FilterClause::OverHistory(filter);
  Rows row = db.Query(fmt::format(R"({} WHERE t.dated >= ? AND ? IN ('', j.name) {}
                                     ORDER BY t.suite, t.model, t.variant, t.dated, t.task)",
                                  kSelectPastTasks, clause.sql()),
                      since, job_name);
  clause.BindTo(row);
  SeriesKey current;
  std::vector<PastTask> tasks;
  while (row.Next()) {
    PastTask task = ReadPastTask(row);
    SeriesKey key;
    row.ReadInto(key.suite, key.model, key.variant);
    if (key != current && !tasks.empty()) visit(current, std::exchange(tasks, {}));
    current = std::move(key);
    tasks.push_back(std::move(task));
  }
  if (!tasks.empty()) visit(current, tasks);
}

bool HasFailedLately(Database& db, const SeriesKey& key) {
  return db
      .Find<bool>(R"(SELECT 1 FROM (SELECT verdict FROM history WHERE (suite, model, variant) = (?, ?, ?)
                                    ORDER BY dated DESC, task DESC LIMIT 5)
                     WHERE verdict IN ('new_failure', 'flaky'))",
                  key.suite, key.model, key.variant)
      .has_value();
}

Names ProjectsInHistory(Database& db, const std::string& suite) {
  const std::string prefix = suite + kProjectMark;
  Names projects;
  // A seek for each, where DISTINCT would read all their models.
  while (const auto next = db.Find<std::string>("SELECT suite FROM series WHERE suite > ? ORDER BY 1",
                                                projects.empty() ? prefix : projects.back())) {
    if (!next->starts_with(prefix)) break;
    projects.push_back(*next);
  }
  return projects;
}

Names SuitesInHistory(Database& db) { return db.Column<std::string>("SELECT DISTINCT suite FROM series"); }

Names ModelsInHistory(Database& db, const std::string& suite) {
  return db.Column<std::string>("SELECT DISTINCT model FROM series WHERE suite = ?", suite);
}

void CountReruns(Database& db, RunId run, const std::string& signature, RerunCounts more) {
  db.Execute(R"(INSERT INTO signatures (run, signature, confirmed, flaked) VALUES (?1, ?2, ?3, ?4)
                ON CONFLICT DO UPDATE SET confirmed = confirmed + ?3, flaked = flaked + ?4)",
             run, signature, more.confirmed, more.flaked);
}

void ForgetReruns(Database& db, RunId run) { db.Execute("DELETE FROM signatures WHERE run = ?", run); }

RerunCounts RerunsOf(Database& db, RunId run, const std::string& signature) {
  RerunCounts counts;
  Rows row = db.Query("SELECT confirmed, flaked FROM signatures WHERE run = ? AND signature = ?", run, signature);
  if (row.Next()) row.ReadInto(counts.confirmed, counts.flaked);
  return counts;
}

}  // namespace harrow::store
