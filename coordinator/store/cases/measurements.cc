#include "coordinator/store/cases/measurements.h"

#include "coordinator/store/sql/json.h"

namespace harrow::store {

std::vector<MeasuredCase> MeasuredCasesOf(Database& db, int64_t attempt, const Names& only) {
  std::vector<MeasuredCase> cases;
  Rows row = db.Query(R"(SELECT name, measurements, verdict = 'slower', iif(measurements IS NULL, metrics, '{}')
                         FROM cases WHERE attempt = ?1 AND (?2 = '[]' OR name IN (SELECT value FROM json_each(?2)))
                           AND (measurements IS NOT NULL OR (outcome = 'pass' AND metrics != '{}')))",
                      attempt, only);
  while (row.Next()) {
    MeasuredCase& found = cases.emplace_back();
    bool is_slower = false;
    row.ReadInto(found.name, found.measurements, is_slower);
    for (const auto& [metric, value] : MetricsFromJson(row.Read<std::string>())) {
      v1::Measurement& measurement = *found.measurements.add_all();
      measurement.set_metric(metric);
      measurement.set_value(value);
      if (is_slower) measurement.set_finding(v1::FINDING_SLOWER);
    }
  }
  return cases;
}

std::vector<MeasuredTask> MeasuredTasksOf(Database& db, StageId stage) {
  std::vector<MeasuredTask> tasks;
  Rows row = db.Query(R"(SELECT t.id, t.variant, a.seconds, t.is_sampled, c.name, c.measurements
                         FROM tasks t CROSS JOIN attempts a ON a.id = t.attempt CROSS JOIN cases c ON c.attempt = a.id
                         WHERE t.stage = ? AND c.measurements IS NOT NULL ORDER BY t.id)",
                      stage);
  while (row.Next()) {
    MeasuredTask task;
    row.ReadInto(task.id, task.variant, task.seconds, task.is_sampled);
    if (tasks.empty() || tasks.back().id != task.id) tasks.push_back(std::move(task));
    MeasuredCase& found = tasks.back().cases.emplace_back();
    row.ReadInto(found.name, found.measurements);
  }
  return tasks;
}

void SetMeasurements(Database& db, TaskId task, const MeasuredCase& measured) {
  db.Execute("UPDATE cases SET measurements = ? WHERE attempt = (SELECT attempt FROM tasks WHERE id = ?) AND name = ?",
             measured.measurements, task, measured.name);
}

void SetSampled(Database& db, TaskId task) { db.Execute("UPDATE tasks SET is_sampled = 1 WHERE id = ?", task); }

bool IsSampled(Database& db, TaskId task) {
  return db.Find<bool>("SELECT is_sampled FROM tasks WHERE id = ?", task).value_or(false);
}

void AddLevelJob(Database& db, JobId job, JobId level_job) {
  db.Execute("INSERT OR IGNORE INTO level_jobs VALUES (?, ?)", job, level_job);
}

}  // namespace harrow::store
