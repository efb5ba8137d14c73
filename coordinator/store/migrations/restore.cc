#include "coordinator/store/migrations/restore.h"

#include <algorithm>
#include <cstdint>

#include "common/base/log.h"

namespace harrow::store {

void MarkAsBackup(Database& copy, absl::Time now) {
  copy.Execute("CREATE TABLE IF NOT EXISTS backup_mark (made_at INTEGER NOT NULL)");
  copy.Execute("INSERT INTO backup_mark VALUES (?)", now);
}

void ResumeIfBackup(Database& db, absl::Time now) {
  constexpr int64_t kBurstOfJobs = 1000;
  constexpr absl::Duration kTimeForAJob = absl::Milliseconds(100);
  if (!db.Find<bool>("SELECT 1 FROM sqlite_schema WHERE name = 'backup_mark'")) return;
  const absl::Time made_at = db.Find<absl::Time>("SELECT min(made_at) FROM backup_mark").value_or(now);
  const int64_t last = db.Find<int64_t>("SELECT seq FROM sqlite_sequence WHERE name = 'jobs'").value_or(0) +
                       kBurstOfJobs + std::max(now - made_at, absl::ZeroDuration()) / kTimeForAJob;
  db.RunScript("BEGIN; DROP TABLE backup_mark; DELETE FROM sqlite_sequence WHERE name = 'jobs'");
  db.Execute("INSERT INTO sqlite_sequence (name, seq) VALUES ('jobs', ?)", last);
  db.Execute("COMMIT");
  log::Info("this is a restored backup, so job ids go on from {}", last + 1);
}

}  // namespace harrow::store
