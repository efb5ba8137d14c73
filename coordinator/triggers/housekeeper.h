#pragma once

#include <thread>

#include "coordinator/farm/farm.h"

namespace harrow::triggers {

// Makes the scheduled backups, sweeps, and logs when the disk runs short, until it is destroyed.
class Housekeeper {
 public:
  explicit Housekeeper(farm::Farm& farm);
  // Gives up a chore that is under way, and any that a caller has asked for.
  ~Housekeeper();

 private:
  void Run(const std::stop_token& stop);

  farm::Farm& farm_;
  std::jthread thread_;
};

}  // namespace harrow::triggers
