#pragma once

#include <thread>

#include "common/supervision/stop_flag.h"
#include "coordinator/pools/slurm.h"

namespace harrow::pools {

// Carries out what the farm decides about its pools, until it is destroyed. Slurm jobs outlast it, and the next one
// takes them over.
class PoolDriver {
 public:
  PoolDriver(farm::Farm& farm, farm::Identity identity);
  ~PoolDriver() { stop_.Raise(); }

 private:
  void Run();
  void FollowQueue();
  // Returns whether there was anything to submit.
  bool Grow();

  farm::Farm& farm_;
  farm::Identity identity_;
  StopFlag stop_;
  Slurm slurm_;
  std::jthread thread_;
};

// Only warns if Slurm would refuse the pool's jobs: it may be down for now.
v1::SetPoolResponse SetPoolAndTryIt(const farm::Call& call, const v1::SetPoolRequest& request);

}  // namespace harrow::pools
