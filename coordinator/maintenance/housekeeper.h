#pragma once

#include <thread>

#include "coordinator/maintenance/chores.h"
#include "coordinator/maintenance/retention.h"

namespace harrow::maintenance {

// Makes the scheduled backups, sweeps, and logs when the disk runs short, until it is destroyed.
class Housekeeper {
 public:
  explicit Housekeeper(Chores& chores);
  // Gives up a chore that is under way, and any that a caller has asked for.
  ~Housekeeper();

 private:
  void Run(const std::stop_token& stop);

  Chores& chores_;
  Sweeper sweeper_;
  std::jthread thread_;
};

}  // namespace harrow::maintenance
