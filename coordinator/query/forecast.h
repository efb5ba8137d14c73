#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "coordinator/store/jobs.h"
#include "harrow/v1/job.pb.h"

namespace harrow::query {

struct Finish {
  absl::Time at;
  bool is_by_timeout = false;
};
using Finishes = std::map<JobId, std::optional<Finish>>;

// Says when jobs will end, by letting the scheduler play through all that is unfinished. It works from the database
// alone, so it never holds up the engine's thread. Any thread may call.
class Forecaster {
 public:
  explicit Forecaster(absl::Duration ageing) : ageing_(ageing) {}

  // Gives an unfinished job its forecast, and a reason if it will time out. It need not be stored, as in a dry run.
  void AddForecast(store::Database& db, const store::JobRecord& record, v1::Job& job);

 private:
  std::optional<Finish> FinishOf(store::Database& db, const store::JobRecord& job);

  absl::Duration ageing_;
  std::mutex mutex_;
  // The last answer serves all who ask until `stale_at_`. Both guarded by mutex_.
  Finishes finishes_;
  absl::Time stale_at_;
};

}  // namespace harrow::query
