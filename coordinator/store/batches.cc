#include "coordinator/store/batches.h"

namespace harrow::store {

void InsertBatch(Database& db, JobId job, StageId stage, const TaskSpec& batch, const std::vector<BatchPart>& parts) {
  const TaskId id = InsertTask(db, job, stage, batch);
  for (const auto& [task, selection] : parts) {
    db.Execute("INSERT INTO batch_parts (batch, task, selection) VALUES (?, ?, ?)", id, task, selection);
    db.Execute("UPDATE tasks SET is_batched = 1 WHERE id = ?", task);
  }
}

void ReleaseFromBatches(Database& db, TaskId task) {
  db.Execute("UPDATE tasks SET is_batched = NULL WHERE id = ?", task);
}

std::vector<BatchPart> PartsOf(Database& db, TaskId batch) {
  std::vector<BatchPart> parts;
  for (Rows row = db.Query("SELECT task, selection FROM batch_parts WHERE batch = ? ORDER BY 1", batch); row.Next();) {
    BatchPart& part = parts.emplace_back();
    row.ReadInto(part.task, part.selection);
  }
  return parts;
}

std::vector<UncountedTask> BatchesOf(Database& db, TaskId task) {
  std::vector<UncountedTask> batches;
  Rows row = db.Query(
      "SELECT b.id, b.outcome FROM batch_parts p JOIN tasks b ON b.id = p.batch WHERE p.task = ? ORDER BY 1", task);
  while (row.Next()) {
    UncountedTask& batch = batches.emplace_back();
    row.ReadInto(batch.id, batch.outcome);
  }
  return batches;
}

void MarkUnsplittable(Database& db, JobId job, const std::string& suite, const std::string& model) {
  db.Execute("REPLACE INTO unsplittable_models (suite, model, job) VALUES (?, ?, ?)", suite, model, job);
}

bool IsUnsplittable(Database& db, const std::string& suite, const std::string& model) {
  return db.Find<bool>("SELECT 1 FROM unsplittable_models WHERE suite = ? AND model = ?", suite, model).has_value();
}

}  // namespace harrow::store
