#include "coordinator/farm/allocations.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "common/base/log.h"
#include "common/base/random.h"
#include "common/base/times.h"
#include "coordinator/farm/fleet.h"
#include "coordinator/farm/placement.h"
#include "coordinator/farm/pools.h"
#include "coordinator/store/agents.h"
#include "coordinator/store/devices.h"
#include "coordinator/store/pools.h"

namespace harrow::farm {
namespace {

using store::AllocationRecord;
using store::PoolRecord;

constexpr absl::Duration kFirstBackOff = absl::Seconds(10);
constexpr absl::Duration kLongestBackOff = absl::Minutes(10);
constexpr std::string_view kBlindness = "cannot read Slurm's queue: ";

size_t DemandOn(const Live& live, const v1::Pool& pool) {
  return live.scheduler.DemandFor(DeviceOf(pool), LifetimeOf(pool));
}

void BackOff(Live& live, const std::string& name, const std::string& problem) {
  std::optional<PoolRecord> pool = store::FindPool(live.db, name);
  // Jobs that were submitted together fail together, and count once.
  if (!pool || pool->IsBackingOff(live.now)) return;
  const absl::Duration pause = std::min(kFirstBackOff * (1 << std::min(pool->failures++, 10U)), kLongestBackOff);
  pool->problem = problem;
  pool->next_try_at = live.now + pause;
  store::PutPool(live.db, *pool);
  log::Warning("pool {} tries again in {}: {}", name, HumanDuration(pause), problem);
}

void ClearProblem(Live& live, const PoolRecord& pool) {
  store::PutPool(live.db, {.spec = pool.spec, .last_number = pool.last_number});
}

// Takes note of how far its agent has come. One that works shows that its pool does.
AllocationRecord Followed(Live& live, const AllocationRecord& before) {
  AllocationRecord now = before;
  now.has_worked = before.has_worked || live.scheduler.HasWorked(before.agent);
  now.has_joined = before.has_joined || now.has_worked || live.sessions.contains(before.agent);
  if (now == before) return now;
  store::PutAllocation(live.db, now);
  if (const auto pool = store::FindPool(live.db, now.pool); pool && now.has_worked) ClearProblem(live, *pool);
  return now;
}

// A quarantine goes with its agent, and Slurm would hand the same card to the next one.
void ShunNodeIfQuarantined(Live& live, const AllocationRecord& ended) {
  constexpr std::string_view kExclude = "--exclude=";
  std::optional<PoolRecord> pool = store::FindPool(live.db, ended.pool);
  const bool has_bad_card = std::ranges::any_of(store::AilingDevices(live.db), [&](const auto& device) {
    return device.agent == ended.agent && device.state == v1::DEVICE_STATE_QUARANTINED;
  });
  if (!pool || !has_bad_card || ended.detail.empty()) return;
  auto& options = *pool->spec.mutable_sbatch_options();
  const auto option = std::ranges::find_if(options, [&](const std::string& one) { return one.starts_with(kExclude); });
  if (option == options.end()) {
    options.Add(std::string(kExclude) + ended.detail);
  } else {
    absl::StrAppend(&*option, ",", ended.detail);
  }
  store::PutPool(live.db, *pool);
  log::Warning("pool {} keeps off node {} until it is added again: agent {} had a quarantined device there", ended.pool,
               ended.detail, ended.agent);
}

void ForgetAllocation(Live& live, const std::string& agent) {
  store::DeleteAllocation(live.db, agent);
  DismissAgent(live, agent, Unauthenticated("the Slurm job of agent {} has ended", agent));
}

// Without this, a pool whose agents cannot start, or do not fit what it promises, would submit them without pause.
void BackOffIfWasted(Live& live, const AllocationRecord& ended) {
  const std::optional<PoolRecord> pool = store::FindPool(live.db, ended.pool);
  if (!pool || ended.is_unwanted || ended.has_worked || DemandOn(live, pool->spec) == 0) return;
  const std::string log = (fs::path(pool->spec.work_directory()) / (ended.job_name + ".log")).string();
  BackOff(live, ended.pool,
          ended.has_joined
              ? fmt::format("agent {} left without a task though work waits; check the pool's labels and time limit "
                            "against {} on its node",
                            ended.agent, log)
              : fmt::format("Slurm job {} ended as {} before its agent connected; see {} on {}", ended.slurm_job,
                            ended.state, log, ended.detail.empty() ? "its node" : ended.detail));
}

// Those that still wait for a node, when no work waits for them or the pool has too many.
void GiveUpSurplus(Live& live, const v1::Pool& pool) {
  const size_t room = DemandOn(live, pool) == 0 ? 0 : pool.max_agents();
  size_t count = 0;
  for (AllocationRecord allocation : store::Allocations(live.db)) {
    if (allocation.pool != pool.name() || allocation.is_unwanted) continue;
    if (++count <= room || allocation.has_joined || allocation.state != kPending) continue;
    allocation.is_unwanted = true;
    store::PutAllocation(live.db, allocation);
  }
}

bool ShouldGrow(const Live& live, const PoolRecord& pool, const std::vector<AllocationRecord>& allocations) {
  size_t count = 0;
  size_t coming = 0;
  for (const AllocationRecord& allocation : allocations) {
    if (allocation.pool != pool.spec.name()) continue;
    ++count;
    if (!allocation.has_joined && !allocation.is_unwanted) ++coming;
  }
  const size_t devices = pool.spec.gpus() > 0 ? pool.spec.gpus() : pool.spec.cpu_slots();
  return count < pool.spec.max_agents() && !pool.IsBackingOff(live.now) && DemandOn(live, pool.spec) > coming * devices;
}

Order PlaceOrder(Live& live, const Identity& identity, PoolRecord pool) {
  Names taken = store::AgentNames(live.db);
  for (const AllocationRecord& allocation : store::Allocations(live.db)) taken.push_back(allocation.agent);
  Order order = {.pool = pool.spec};
  do {
    order.agent = fmt::format("{}-{}", pool.spec.name(), ++pool.last_number);
  } while (std::ranges::count(taken, order.agent) > 0);
  // Another farm of the same user's may have a pool of the same name.
  order.job_name = fmt::format("harrow-{}-{}", order.agent, RandomHex(6));
  order.join_token = InviteAgent(live, identity, order.agent);
  store::PutPool(live.db, pool);
  store::PutAllocation(live.db, {.agent = order.agent,
                                 .pool = pool.spec.name(),
                                 .job_name = order.job_name,
                                 .state = kPending,
                                 .submitted_at = live.now});
  return order;
}

}  // namespace

bool HasAllocations(Farm& farm) {
  return farm.Read([](store::Database& db) { return !store::Allocations(db).empty(); });
}

Names ReconcileAllocations(Farm& farm, const Sightings& sightings) {
  return farm.Write([&](Live& live) {
    for (const PoolRecord& pool : store::Pools(live.db)) {
      if (pool.problem.starts_with(kBlindness)) ClearProblem(live, pool);
    }
    for (const AllocationRecord& stored : store::Allocations(live.db)) {
      const AllocationRecord before = Followed(live, stored);
      const auto found = sightings.find(before.job_name);
      const Sighting sighting =
          found == sightings.end() ? Sighting{before.slurm_job, "UNKNOWN", before.detail, true} : found->second;
      AllocationRecord after = before;
      after.slurm_job = sighting.slurm_job;
      after.state = sighting.state;
      after.detail = sighting.detail;
      if (sighting.has_ended) {
        ShunNodeIfQuarantined(live, after);
        ForgetAllocation(live, after.agent);
        BackOffIfWasted(live, after);
      } else if (after != before) {
        store::PutAllocation(live.db, after);
      }
    }
    for (const PoolRecord& pool : store::Pools(live.db)) GiveUpSurplus(live, pool.spec);
    Names unwanted;
    for (const AllocationRecord& allocation : store::Allocations(live.db)) {
      if (allocation.is_unwanted) unwanted.push_back(allocation.slurm_job);
    }
    return unwanted;
  });
}

void FailReconciliation(Farm& farm, const std::string& problem) {
  farm.Write([&](Live& live) {
    for (const AllocationRecord& allocation : store::Allocations(live.db)) {
      BackOff(live, allocation.pool, std::string(kBlindness) + problem);
    }
  });
}

std::vector<Order> OrderAllocations(Farm& farm, const Identity& identity) {
  if (farm.Read(store::Pools).empty()) return {};
  return farm.Write([&](Live& live) {
    // Or the work for an agent that has come in this batch would still seem to wait.
    AssignWork(live);
    std::vector<AllocationRecord> allocations = store::Allocations(live.db);
    for (AllocationRecord& allocation : allocations) allocation = Followed(live, allocation);
    std::vector<Order> orders;
    for (const PoolRecord& pool : store::Pools(live.db)) {
      if (ShouldGrow(live, pool, allocations)) orders.push_back(PlaceOrder(live, identity, pool));
    }
    return orders;
  });
}

void ConfirmOrder(Farm& farm, const Order& order, const std::string& slurm_job) {
  farm.Write([&](Live& live) {
    for (AllocationRecord allocation : store::Allocations(live.db)) {
      if (allocation.agent != order.agent) continue;
      allocation.slurm_job = slurm_job;
      store::PutAllocation(live.db, allocation);
    }
  });
  log::Info("pool {} has submitted agent {} as Slurm job {}", order.pool.name(), order.agent, slurm_job);
}

void FailOrder(Farm& farm, const Order& order, const std::string& problem) {
  farm.Write([&](Live& live) {
    ForgetAllocation(live, order.agent);
    BackOff(live, order.pool.name(), problem);
  });
}

}  // namespace harrow::farm
