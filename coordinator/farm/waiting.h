#pragma once

#include <string>

#include "coordinator/farm/placement.h"
#include "coordinator/store/jobs.h"

namespace harrow::farm {

// Says why the runs of one job wait.
class Hindrances {
 public:
  Hindrances(store::Database& db, const store::JobRecord& job) : db_(db), job_(job) {}

  // For an unfinished run with no attempt under way.
  std::string Of(int run);

 private:
  std::string ForDevices(const scheduler::Selector& runner) const;
  std::string ForAgents(const scheduler::Selector& runner) const;

  store::Database& db_;
  const store::JobRecord& job_;
  // Read once a run needs it.
  Devices working_;
};

}  // namespace harrow::farm
