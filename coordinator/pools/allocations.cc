#include "coordinator/pools/allocations.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "common/base/log.h"
#include "common/base/random.h"
#include "common/base/times.h"
#include "coordinator/auth/enrolment.h"
#include "coordinator/planning/placement.h"
#include "coordinator/store/agents.h"
#include "coordinator/store/devices.h"
#include "coordinator/store/pools.h"

namespace harrow::pools {
namespace {

using store::AllocationRecord;
using store::PoolRecord;

constexpr absl::Duration kFirstBackOff = absl::Seconds(10);
constexpr absl::Duration kLongestBackOff = absl::Minutes(10);

void BackOff(engine::Transaction& tx, const std::string& name, const std::string& problem,
             bool is_queue_unreadable = false) {
  std::optional<PoolRecord> pool = store::FindPool(tx.db, name);
  // Jobs that were submitted together fail together, and count once.
  if (!pool || pool->IsBackingOff(tx.now)) return;
  const absl::Duration pause = std::min(kFirstBackOff * (1 << std::min(pool->failures++, 10U)), kLongestBackOff);
  pool->problem = problem;
  pool->is_queue_unreadable = is_queue_unreadable;
  pool->next_try_at = tx.now + pause;
  store::PutPool(tx.db, *pool);
  log::Warning("pool {} tries again in {}: {}", name, HumanDuration(pause), problem);
}

void ClearProblem(engine::Transaction& tx, const PoolRecord& pool) {
  store::PutPool(tx.db, {.spec = pool.spec, .last_number = pool.last_number});
}

// Takes note of how far its agent has come. One that works shows that its pool does.
AllocationRecord Followed(engine::Transaction& tx, const AllocationRecord& before) {
  AllocationRecord now = before;
  now.has_worked = before.has_worked || tx.HasWorked(before.agent);
  now.has_joined = before.has_joined || now.has_worked || tx.IsConnected(before.agent);
  if (now == before) return now;
  store::PutAllocation(tx.db, now);
  if (const auto pool = store::FindPool(tx.db, now.pool); pool && now.has_worked) ClearProblem(tx, *pool);
  return now;
}

// A quarantine goes with its agent, and Slurm would hand the same card to the next one.
void ShunNodeIfQuarantined(engine::Transaction& tx, const AllocationRecord& ended) {
  constexpr std::string_view kExclude = "--exclude=";
  std::optional<PoolRecord> pool = store::FindPool(tx.db, ended.pool);
  const bool has_bad_card = std::ranges::any_of(store::UnhealthyDevices(tx.db), [&](const auto& device) {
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
  store::PutPool(tx.db, *pool);
  log::Warning("pool {} keeps off node {} until it is added again: agent {} had a quarantined device there", ended.pool,
               ended.detail, ended.agent);
}

void ForgetAllocation(engine::Transaction& tx, const std::string& agent) {
  store::DeleteAllocation(tx.db, agent);
  tx.DismissAgent(agent, Unauthenticated("the Slurm job of agent {} has ended", agent));
}

// Without this, a pool whose agents cannot start, or do not fit what it promises, would submit them without pause.
void BackOffIfWasted(engine::Transaction& tx, const AllocationRecord& ended) {
  const std::optional<PoolRecord> pool = store::FindPool(tx.db, ended.pool);
  if (!pool || ended.is_unwanted || ended.has_worked || tx.DemandFor(pool->spec) == 0) return;
  const std::string log = (fs::path(pool->spec.work_directory()) / (ended.job_name + ".log")).string();
  BackOff(tx, ended.pool,
          ended.has_joined
              ? fmt::format("agent {} left without a task though work waits; check the pool's labels and time limit "
                            "against {} on its node",
                            ended.agent, log)
              : fmt::format("Slurm job {} ended as {} before its agent connected; see {} on {}", ended.slurm_job,
                            ended.state, log, ended.detail.empty() ? "its node" : ended.detail));
}

// Those that still wait for a node, when no work waits for them or the pool has too many.
void GiveUpSurplus(engine::Transaction& tx, const v1::Pool& pool) {
  const size_t room = tx.DemandFor(pool) == 0 ? 0 : pool.max_agents();
  size_t count = 0;
  for (AllocationRecord allocation : store::Allocations(tx.db)) {
    if (allocation.pool != pool.name() || allocation.is_unwanted) continue;
    if (++count <= room || allocation.has_joined || allocation.state != kPending) continue;
    allocation.is_unwanted = true;
    store::PutAllocation(tx.db, allocation);
  }
}

bool ShouldGrow(const engine::Transaction& tx, const PoolRecord& pool,
                const std::vector<AllocationRecord>& allocations) {
  size_t count = 0;
  size_t coming = 0;
  for (const AllocationRecord& allocation : allocations) {
    if (allocation.pool != pool.spec.name()) continue;
    ++count;
    if (!allocation.has_joined && !allocation.is_unwanted) ++coming;
  }
  const size_t devices = planning::DevicesOfEachAgent(pool.spec);
  return count < pool.spec.max_agents() && !pool.IsBackingOff(tx.now) && tx.DemandFor(pool.spec) > coming * devices;
}

Order PlaceOrder(engine::Transaction& tx, const auth::Identity& identity, PoolRecord pool) {
  Names taken = store::AgentNames(tx.db);
  for (const AllocationRecord& allocation : store::Allocations(tx.db)) taken.push_back(allocation.agent);
  Order order = {.pool = pool.spec};
  do {
    order.agent = fmt::format("{}-{}", pool.spec.name(), ++pool.last_number);
  } while (std::ranges::count(taken, order.agent) > 0);
  // Another farm of the same user's may have a pool of the same name.
  order.job_name = fmt::format("harrow-{}-{}", order.agent, RandomHex(6));
  order.join_token = auth::TokenText(
      identity, auth::InviteAgent(tx.db, tx.now, {.name = order.agent, .lifetime = auth::kMaxJoinTokenLifetime}));
  store::PutPool(tx.db, pool);
  store::PutAllocation(tx.db, {.agent = order.agent,
                               .pool = pool.spec.name(),
                               .job_name = order.job_name,
                               .state = kPending,
                               .submitted_at = tx.now});
  return order;
}

}  // namespace

Names ReconcileAllocations(engine::Transaction& tx, const SlurmQueue& queue) {
  for (const PoolRecord& pool : store::Pools(tx.db)) {
    if (pool.is_queue_unreadable) ClearProblem(tx, pool);
  }
  for (const AllocationRecord& stored : store::Allocations(tx.db)) {
    const AllocationRecord before = Followed(tx, stored);
    const auto found = queue.find(before.job_name);
    const SlurmJob job =
        found == queue.end() ? SlurmJob{before.slurm_job, "UNKNOWN", before.detail, true} : found->second;
    AllocationRecord after = before;
    after.slurm_job = job.slurm_job;
    after.state = job.state;
    after.detail = job.detail;
    if (job.has_ended) {
      ShunNodeIfQuarantined(tx, after);
      ForgetAllocation(tx, after.agent);
      BackOffIfWasted(tx, after);
    } else if (after != before) {
      store::PutAllocation(tx.db, after);
    }
  }
  for (const PoolRecord& pool : store::Pools(tx.db)) GiveUpSurplus(tx, pool.spec);
  Names unwanted;
  for (const AllocationRecord& allocation : store::Allocations(tx.db)) {
    if (allocation.is_unwanted) unwanted.push_back(allocation.slurm_job);
  }
  return unwanted;
}

void FailReconciliation(engine::Transaction& tx, const std::string& problem) {
  for (const AllocationRecord& allocation : store::Allocations(tx.db)) {
    BackOff(tx, allocation.pool, "cannot read Slurm's queue: " + problem, /*is_queue_unreadable=*/true);
  }
}

std::vector<Order> OrderAllocations(engine::Transaction& tx, const auth::Identity& identity) {
  // Or the work for an agent that has come in this batch would still seem to wait.
  tx.AssignWork();
  std::vector<AllocationRecord> allocations = store::Allocations(tx.db);
  for (AllocationRecord& allocation : allocations) allocation = Followed(tx, allocation);
  std::vector<Order> orders;
  for (const PoolRecord& pool : store::Pools(tx.db)) {
    if (ShouldGrow(tx, pool, allocations)) orders.push_back(PlaceOrder(tx, identity, pool));
  }
  return orders;
}

void ConfirmOrder(engine::Transaction& tx, const Order& order, const std::string& slurm_job) {
  for (AllocationRecord allocation : store::Allocations(tx.db)) {
    if (allocation.agent != order.agent) continue;
    allocation.slurm_job = slurm_job;
    store::PutAllocation(tx.db, allocation);
  }
}

void FailOrder(engine::Transaction& tx, const Order& order, const std::string& problem) {
  ForgetAllocation(tx, order.agent);
  BackOff(tx, order.pool.name(), problem);
}

}  // namespace harrow::pools
