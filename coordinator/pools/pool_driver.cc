#include "coordinator/pools/pool_driver.h"

#include <utility>

#include "common/base/log.h"
#include "common/base/times.h"
#include "coordinator/farm/pools.h"
#include "coordinator/farm/upkeep.h"

namespace harrow::pools {
namespace {

constexpr absl::Duration kDemandInterval = absl::Seconds(1);
// A cluster's controller is shared, and asks not to be polled in a tight loop.
constexpr absl::Duration kQueueInterval = absl::Seconds(5);

}  // namespace

PoolDriver::PoolDriver(farm::Farm& farm, farm::Identity identity)
    : farm_(farm),
      identity_(std::move(identity)),
      slurm_(farm.upkeep().data(), stop_.descriptor()),
      thread_([this] { Run(); }) {}

void PoolDriver::Run() {
  std::string last_complaint;
  absl::Time next_look = absl::InfinitePast();
  do {
    try {
      if (SteadyNow() >= next_look) {
        next_look = SteadyNow() + kQueueInterval;
        FollowQueue();
        last_complaint.clear();
      }
      while (!stop_.IsRaised() && Grow()) {
      }
    } catch (const std::exception& failure) {
      if (stop_.IsRaised() || std::exchange(last_complaint, failure.what()) == failure.what()) continue;
      log::Warning("cannot tend the pools: {}", failure.what());
    }
  } while (!stop_.Await(kDemandInterval));
}

void PoolDriver::FollowQueue() {
  if (!farm::HasAllocations(farm_)) return;
  farm::Sightings sightings;
  try {
    sightings = slurm_.Queue();
  } catch (const Unavailable& failure) {
    if (!stop_.IsRaised()) farm::FailReconciliation(farm_, failure.what());
    return;
  }
  const Names unwanted = farm::ReconcileAllocations(farm_, sightings);
  if (!unwanted.empty()) slurm_.Cancel(unwanted);
}

bool PoolDriver::Grow() {
  const std::vector<farm::Order> orders = farm::OrderAllocations(farm_, identity_);
  for (const farm::Order& order : orders) {
    std::string slurm_job;
    try {
      slurm_job = slurm_.Submit(order);
    } catch (const std::exception& failure) {
      // Slurm may have taken it all the same, and the next start looks for it by its name.
      if (stop_.IsRaised()) return false;
      farm::FailOrder(farm_, order, failure.what());
      continue;
    }
    farm::ConfirmOrder(farm_, order, slurm_job);
  }
  return !orders.empty();
}

v1::SetPoolResponse SetPoolAndTryIt(const farm::Call& call, const v1::SetPoolRequest& request) {
  v1::SetPoolResponse response = farm::SetPool(call, request);
  try {
    Slurm(call.farm.upkeep().data(), -1).TryOut(response.pool());
  } catch (const Unavailable& refusal) {
    response.add_warnings(fmt::format("Slurm would not take its jobs now: {}", refusal.what()));
  }
  return response;
}

}  // namespace harrow::pools
