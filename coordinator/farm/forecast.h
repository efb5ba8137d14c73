#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "coordinator/store/jobs.h"
#include "harrow/v1/job.pb.h"

namespace harrow::farm {

// Says when jobs will end, by letting the scheduler play through all that is unfinished. It works from the database
// alone, so it never holds up the farm's thread. Any thread may call.
class Forecaster {
 public:
  explicit Forecaster(absl::Duration ageing) : ageing_(ageing) {}

  // For an unfinished job. It need not be stored, as in a dry run.
  v1::Forecast For(store::Database& db, const store::JobRecord& job);

 private:
  std::optional<absl::Time> FinishOf(store::Database& db, const store::JobRecord& job);

  absl::Duration ageing_;
  std::mutex mutex_;
  // The last answer serves all who ask until `stale_at_`. Both guarded by mutex_.
  std::map<JobId, std::optional<absl::Time>> finishes_;
  absl::Time stale_at_;
};

}  // namespace harrow::farm
