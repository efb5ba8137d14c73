#pragma once

#include <set>

#include "coordinator/maintenance/chores.h"

namespace harrow::maintenance {

// Removes old logs, old artifacts and abandoned uploads. Results and suites stay.
class Sweeper {
 public:
  explicit Sweeper(Chores& chores);

  // Returns how soon to call it again.
  absl::Duration Sweep();

 private:
  void RemoveOldLogs();
  void ReleaseOldArtifacts();
  void RemoveAbandonedUploads();
  void RemoveUnneededBlobs();

  Chores& chores_;
  absl::Duration keep_logs_;
  absl::Duration keep_artifacts_;
  // A blob goes only if two sweeps in a row find no need for it. A job that was planned with it before the first has
  // been stored by the second.
  std::set<fs::path> unneeded_;
  absl::Time unneeded_since_;
};

// Throws NotFound if the job's logs have been removed.
void CheckLogsAreKept(store::Database& db, JobId job);

}  // namespace harrow::maintenance
