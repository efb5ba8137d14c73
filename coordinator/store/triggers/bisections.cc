#include "coordinator/store/triggers/bisections.h"

namespace harrow::store {

std::optional<BisectionRecord> FindBisection(Database& db, JobId job) {
  Rows row = db.Query("SELECT is_running, stop_reason, progress FROM bisections WHERE job = ?", job);
  if (!row.Next()) return std::nullopt;
  BisectionRecord record = {.job = job};
  row.ReadInto(record.is_running, record.stop_reason, record.progress);
  return record;
}

std::vector<JobId> JobsBeingBisected(Database& db) {
  return db.Column<JobId>("SELECT job FROM bisections WHERE is_running ORDER BY job");
}

std::vector<JobId> TrialsOfBisection(Database& db, JobId job) {
  return db.Column<JobId>("SELECT id FROM jobs WHERE id > ?1 AND bisects = ?1", job);
}

void PutBisection(Database& db, const BisectionRecord& bisection) {
  db.Execute("REPLACE INTO bisections (job, is_running, stop_reason, progress) VALUES (?, ?, ?, ?)", bisection.job,
             bisection.is_running, bisection.stop_reason, bisection.progress);
}

void UpdateBisection(Database& db, const BisectionRecord& bisection) {
  db.Execute("UPDATE bisections SET is_running = ?, progress = ? WHERE job = ?", bisection.is_running,
             bisection.progress, bisection.job);
}

}  // namespace harrow::store
