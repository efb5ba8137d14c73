#include "coordinator/pools/pool_driver.h"

#include <utility>

#include "common/base/log.h"
#include "common/base/times.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/pools/allocations.h"
#include "coordinator/store/pools.h"

namespace harrow::pools {
namespace {

constexpr absl::Duration kDemandInterval = absl::Seconds(1);

}  // namespace

PoolDriver::PoolDriver(store::DataDirectory& data, engine::Engine& engine, auth::Identity identity,
                       absl::Duration queue_interval)
    : data_(data),
      engine_(engine),
      identity_(std::move(identity)),
      queue_interval_(queue_interval),
      slurm_(data.path(), stop_.descriptor()),
      thread_([this] { Run(); }) {}

void PoolDriver::Run() {
  std::string last_complaint;
  absl::Time next_look = absl::InfinitePast();
  do {
    try {
      if (SteadyNow() >= next_look) {
        next_look = SteadyNow() + queue_interval_;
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
  if (data_.Read(store::Allocations).empty()) return;
  SlurmQueue queue;
  try {
    queue = slurm_.Queue();
  } catch (const Unavailable& failure) {
    if (!stop_.IsRaised()) engine_.Write([&](engine::Transaction& tx) { FailReconciliation(tx, failure.what()); });
    return;
  }
  const Names unwanted = engine_.Write([&](engine::Transaction& tx) { return ReconcileAllocations(tx, queue); });
  if (!unwanted.empty()) slurm_.Cancel(unwanted);
}

bool PoolDriver::Grow() {
  if (data_.Read(store::Pools).empty()) return false;
  const std::vector<Order> orders =
      engine_.Write([&](engine::Transaction& tx) { return OrderAllocations(tx, identity_); });
  for (const Order& order : orders) {
    std::string slurm_job;
    try {
      slurm_job = slurm_.Submit(order);
    } catch (const std::exception& failure) {
      // Slurm may have taken it all the same, and the next start looks for it by its name.
      if (stop_.IsRaised()) return false;
      engine_.Write([&](engine::Transaction& tx) { FailOrder(tx, order, failure.what()); });
      continue;
    }
    engine_.Write([&](engine::Transaction& tx) { ConfirmOrder(tx, order, slurm_job); });
    log::Info("pool {} has submitted agent {} as Slurm job {}", order.pool.name(), order.agent, slurm_job);
  }
  return !orders.empty();
}

}  // namespace harrow::pools
