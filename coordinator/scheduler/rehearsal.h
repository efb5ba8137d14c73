#pragma once

#include <functional>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "coordinator/scheduler/work.h"

namespace harrow::scheduler {

// A farm and its work, for the real Scheduler to play through on simulated time. Nothing fails, and nothing new comes.
struct Rehearsal {
  struct Part {
    StageSpec spec;
    std::vector<Waiting> tasks;
    // It starts when these have ended. They come before it in `parts`.
    std::vector<StageId> after;
    // The hosts that have already tried to prepare for it.
    std::map<std::string, Preparation> preparations;
    // Not among `tasks`.
    std::vector<Rerun> reruns;
  };

  // By agent.
  std::map<std::string, std::vector<DeviceFacts>> hosts;
  std::vector<Part> parts;
  // Of parts that wait for no other.
  std::vector<Lease> running;
  // When the jobs that have started time out, from now.
  std::multimap<absl::Duration, JobId> deadlines;
  // Of the others. Each counts from its job's first lease.
  std::map<JobId, absl::Duration> timeouts;
  // How long a lease turns out to take from its start, or from now if it runs already.
  std::function<absl::Duration(const Lease&)> length;
  absl::Duration ageing = absl::InfiniteDuration();
  // What is left after this many leases is spread evenly over the devices of its architecture.
  size_t max_leases = std::numeric_limits<size_t>::max();
};

// From now.
struct Timetable {
  // Of each stage's first new lease.
  std::map<StageId, absl::Duration> starts;
  // A stage that never ends, for want of a device, is absent.
  std::map<StageId, absl::Duration> ends;
};

Timetable Play(Rehearsal rehearsal);

}  // namespace harrow::scheduler
