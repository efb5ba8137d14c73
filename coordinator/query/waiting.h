#pragma once

#include <optional>
#include <string>

#include "coordinator/planning/placement.h"
#include "coordinator/scheduler/selector.h"
#include "coordinator/store/jobs.h"

namespace harrow::query {

struct Waiting {
  v1::Wait what = v1::WAIT_UNSPECIFIED;
  std::string reason;
};

// Says why the runs of one job wait.
class RunWaits {
 public:
  RunWaits(store::Database& db, const store::JobRecord& job) : db_(db), job_(job) {}

  // For an unfinished run with no attempt under way.
  Waiting Of(int run);

 private:
  std::optional<Waiting> ForEnoughDevices(int run, const scheduler::Selector& runner) const;
  std::string ForDevices(const scheduler::Selector& runner) const;
  std::string WhyNoAgent(const scheduler::Selector& runner) const;

  store::Database& db_;
  const store::JobRecord& job_;
  // Read once a run needs it.
  planning::Devices working_;
};

}  // namespace harrow::query
