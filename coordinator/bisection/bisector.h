#pragma once

#include <optional>
#include <thread>

#include "common/supervision/stop_flag.h"
#include "coordinator/auth/tokens.h"
#include "coordinator/engine/engine.h"
#include "coordinator/store/data_directory.h"

// The coordinator's search for the commits behind a job's new failures and slowdowns.
namespace harrow::bisection {

// Changes nothing if the job is being bisected. Throws if it cannot be.
void Start(engine::Transaction& tx, const store::JobRecord& job, const auth::Caller& caller,
           std::optional<absl::Duration> budget);
// In the transaction that ends the job.
void StartIfAskedFor(engine::Transaction& tx, JobId job);
// Returns whether it was running. Throws if it is not the caller's to stop.
bool Stop(engine::Transaction& tx, JobId job, const auth::Caller& caller);

// Takes each running bisection from step to step, until it is destroyed.
class Bisector {
 public:
  Bisector(store::DataDirectory& data, engine::Engine& engine);
  ~Bisector() { stop_.Raise(); }

 private:
  void Run();
  void Advance(JobId job);

  store::DataDirectory& data_;
  engine::Engine& engine_;
  StopFlag stop_;
  std::jthread thread_;
};

}  // namespace harrow::bisection
