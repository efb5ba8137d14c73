#pragma once

#include <thread>

#include "common/supervision/stop_flag.h"
#include "coordinator/auth/tokens.h"
#include "coordinator/engine/engine.h"
#include "coordinator/pools/slurm.h"
#include "coordinator/store/data_directory.h"

namespace harrow::pools {

// Carries out what allocations.h decides, until it is destroyed. Slurm jobs outlast it, and the next one
// takes them over.
class PoolDriver {
 public:
  PoolDriver(store::DataDirectory& data, engine::Engine& engine, auth::Identity identity,
             absl::Duration queue_interval);
  ~PoolDriver() { stop_.Raise(); }

 private:
  void Run();
  void FollowQueue();
  // Returns whether there was anything to submit.
  bool Grow();

  store::DataDirectory& data_;
  engine::Engine& engine_;
  auth::Identity identity_;
  // Between two calls of squeue.
  absl::Duration queue_interval_;
  StopFlag stop_;
  Slurm slurm_;
  std::jthread thread_;
};

}  // namespace harrow::pools
