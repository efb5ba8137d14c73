#include "coordinator/query/pools.h"

#include <absl/strings/ascii.h>
#include <absl/time/clock.h>

#include <algorithm>

#include "common/base/times.h"
#include "common/model/suite_file.h"
#include "coordinator/planning/placement.h"
#include "coordinator/scheduler/scheduler.h"
#include "coordinator/store/pools.h"

namespace harrow::query {
namespace {

v1::PoolStatus StatusOfPool(const store::PoolRecord& pool, const std::vector<store::AllocationRecord>& allocations) {
  v1::PoolStatus status;
  *status.mutable_pool() = pool.spec;
  status.set_failures(pool.failures);
  status.set_problem(pool.problem);
  if (pool.next_try_at && pool.IsBackingOff(absl::Now())) *status.mutable_next_try_at() = ToProto(*pool.next_try_at);
  for (const store::AllocationRecord& record : allocations) {
    if (record.pool != pool.spec.name()) continue;
    v1::Allocation& allocation = *status.add_allocations();
    allocation.set_agent(record.agent);
    allocation.set_slurm_job(record.slurm_job);
    allocation.set_state(record.state);
    allocation.set_detail(record.detail);
    *allocation.mutable_submitted_at() = ToProto(record.submitted_at);
  }
  return status;
}

double LongestEstimate(const plan::RunPlan& run) {
  double longest = 0;
  for (const plan::StagePlan& stage : run.stages()) {
    for (const double seconds : stage.workload().seconds()) longest = std::max(longest, seconds);
  }
  return longest;
}

// What follows "waiting for pool NAME".
std::string Prospect(const v1::PoolStatus& status, const plan::RunPlan& run) {
  if (status.has_next_try_at()) return ", which will try again: " + status.problem();
  if (!status.allocations().empty() && !status.allocations(0).slurm_job().empty()) {
    const v1::Allocation& first = status.allocations(0);
    return fmt::format(": Slurm job {} is {}{}", first.slurm_job(), absl::AsciiStrToLower(first.state()),
                       first.detail().empty() ? "" : " (" + first.detail() + ")");
  }
  const absl::Duration longest = absl::Seconds(LongestEstimate(run));
  const std::string limit = HumanDuration(FromProto(status.pool().time_limit()));
  if (longest * scheduler::kClosingMargin <= planning::LifetimeOf(status.pool())) {
    return fmt::format(" to start an agent, which it does if the suite's prepare and a task fit in {}", limit);
  }
  return fmt::format(", whose time limit of {} is too short for tasks of up to {}", limit, HumanDuration(longest));
}

}  // namespace

v1::ListPoolsResponse ListPools(store::Database& db) {
  const std::vector<store::AllocationRecord> allocations = store::Allocations(db);
  v1::ListPoolsResponse response;
  for (const store::PoolRecord& pool : store::Pools(db)) *response.add_pools() = StatusOfPool(pool, allocations);
  return response;
}

std::optional<std::string> WaitForPool(store::Database& db, const scheduler::Selector& runner, const plan::RunPlan& run,
                                       const scheduler::Size& size) {
  for (const store::PoolRecord& pool : store::Pools(db)) {
    if (planning::DevicesOfEachAgent(pool.spec) < size.devices) continue;
    if (pool.spec.max_agents() == 0 || !scheduler::Matches(runner, planning::DeviceOf(pool.spec))) continue;
    return "waiting for pool " + pool.spec.name() + Prospect(StatusOfPool(pool, store::Allocations(db)), run);
  }
  return std::nullopt;
}

}  // namespace harrow::query
