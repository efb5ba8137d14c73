#include "coordinator/farm/pools.h"

#include <absl/strings/ascii.h>
#include <sys/utsname.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/base/times.h"
#include "common/rpc/token.h"
#include "coordinator/farm/jobs.h"
#include "coordinator/farm/placement.h"
#include "coordinator/store/pools.h"

namespace harrow::farm {
namespace {

constexpr uint32_t kMaxPoolAgents = 10'000;
constexpr uint32_t kMaxPoolSlots = 4096;

std::string VendorOf(const std::string& arch) {
  if (arch.starts_with("sm_")) return "nvidia";
  if (arch.starts_with("gfx")) return "amd";
  if (arch == "pvc" || arch.starts_with("intel_")) return "intel";
  throw InvalidInput("{} is no GPU architecture; give one as `harrow-agent --list-devices` prints it, such as gfx942",
                     Quoted(arch));
}

void CheckPoolLabels(const v1::Pool& pool) {
  for (const auto& [name, value] : pool.labels()) {
    if (name == "agent" || name == "card") throw InvalidInput("a pool cannot know its devices' {}; leave it out", name);
    const bool is_fact = std::ranges::count(kDeviceFacts, name) > 0;
    CheckLabel(is_fact ? "fact" : name, value);
  }
}

void CompleteFacts(v1::Pool& pool) {
  auto& labels = *pool.mutable_labels();
  labels.insert({"pool", pool.name()});
  if (pool.gpus() == 0) {
    utsname system = {};
    uname(&system);
    labels.insert({"arch", system.machine});
    if (labels.at("arch").starts_with("sm_") || labels.at("arch").starts_with("gfx") || labels.at("arch") == "pvc") {
      throw InvalidInput("arch={} needs GPUs; say how many each agent gets, as in --gpus 8", labels.at("arch"));
    }
  } else if (!labels.contains("arch")) {
    throw InvalidInput("a pool with GPUs must say which, so that runs can find it; add a label such as arch=gfx942");
  }
  const std::string vendor = pool.gpus() == 0 ? "cpu" : VendorOf(labels.at("arch"));
  if (labels.insert({"vendor", vendor}).first->second != vendor) {
    throw InvalidInput("this pool's devices have vendor={}, not {}", vendor, Quoted(labels.at("vendor")));
  }
}

void CheckPoolTexts(const v1::Pool& pool) {
  Names texts = {pool.partition(), pool.gpu_type(), pool.agent_program(), pool.work_directory()};
  texts.insert(texts.end(), pool.sbatch_options().begin(), pool.sbatch_options().end());
  texts.insert(texts.end(), pool.agent_options().begin(), pool.agent_options().end());
  for (const std::string& text : texts) {
    if (Printable(text) != text) throw InvalidInput("{} must be one line of text", Quoted(text));
  }
  if (pool.partition().empty()) throw InvalidInput("a pool needs a partition; `sinfo` lists them");
  if (!pool.work_directory().starts_with('/')) throw InvalidInput("a pool's work directory must be an absolute path");
  // sbatch would take any other word for the script.
  for (const std::string& option : pool.sbatch_options()) {
    if (option.starts_with("-M") || option.starts_with("--cluster")) {
      throw InvalidInput("a pool can follow its jobs only on the coordinator's own cluster; leave out {}",
                         Quoted(option));
    }
    if (option.starts_with('-')) continue;
    throw InvalidInput("{} is no option of sbatch; write each as one word, such as --account=ml", Quoted(option));
  }
}

v1::Pool CompletedPool(v1::Pool pool) {
  CheckName("a pool", pool.name());
  if (!pool.has_time_limit()) *pool.mutable_time_limit() = ToProto(absl::Hours(4));
  if (!pool.has_idle_time()) *pool.mutable_idle_time() = ToProto(absl::Minutes(1));
  if (pool.work_directory().empty()) pool.set_work_directory("/tmp");
  if (pool.gpus() == 0) pool.set_cpu_slots(std::max(pool.cpu_slots(), 1U));
  const absl::Duration limit = FromProto(pool.time_limit());
  if (limit < absl::Minutes(1) || limit > absl::Hours(24 * 365) || limit % absl::Minutes(1) != absl::ZeroDuration()) {
    throw InvalidInput("a pool's time limit is in whole minutes, as Slurm's is, and at most a year");
  }
  if (const absl::Duration idle = FromProto(pool.idle_time()); idle < absl::Seconds(1) || idle > absl::Hours(24)) {
    throw InvalidInput("a pool's idle time is from a second to a day");
  }
  if (pool.max_agents() > kMaxPoolAgents) throw InvalidInput("a pool can have at most {} agents", kMaxPoolAgents);
  if (std::max(pool.gpus(), pool.cpu_slots()) > kMaxPoolSlots) {
    throw InvalidInput("an agent can have at most {} GPUs or CPU slots", kMaxPoolSlots);
  }
  CheckPoolTexts(pool);
  CheckPoolLabels(pool);
  CompleteFacts(pool);
  return pool;
}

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
    if (!stage.workload().seconds().empty()) longest = std::max<double>(longest, stage.workload().seconds(0));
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
  if (longest * scheduler::kClosingMargin <= LifetimeOf(status.pool())) {
    return fmt::format(" to start an agent, which it does if the suite's prepare and a task fit in {}", limit);
  }
  return fmt::format(", whose time limit of {} is too short for tasks of up to {}", limit, HumanDuration(longest));
}

}  // namespace

absl::Duration LifetimeOf(const v1::Pool& pool) {
  const absl::Duration limit = FromProto(pool.time_limit());
  return limit - std::min(limit / 10, absl::Minutes(1));
}

v1::SetPoolResponse SetPool(const Call& call, const v1::SetPoolRequest& request) {
  v1::SetPoolResponse response;
  *response.mutable_pool() = CompletedPool(request.pool());
  if (Address::Parse(call.identity.address).IsLoopback()) {
    response.add_warnings(fmt::format(
        "agents will call {}, which no other node can reach; start the coordinator with --listen 0.0.0.0:7411",
        call.identity.address));
  }
  call.farm.Write([&](Live& live) {
    const std::optional<store::PoolRecord> earlier = store::FindPool(live.db, request.pool().name());
    store::PutPool(live.db, {.spec = response.pool(), .last_number = earlier ? earlier->last_number : 0});
    AdvanceAllJobs(live);
  });
  return response;
}

v1::DeletePoolResponse DeletePool(const Call& call, const v1::DeletePoolRequest& request) {
  call.farm.Write([&](Live& live) {
    if (store::DeletePool(live.db, request.name())) return;
    Names known;
    for (const store::PoolRecord& pool : store::Pools(live.db)) known.push_back(pool.spec.name());
    throw NotFound("{}", UnknownName("pool", request.name(), known));
  });
  return {};
}

v1::ListPoolsResponse ListPools(const Call& call, const v1::ListPoolsRequest& /*request*/) {
  return call.farm.Read([](store::Database& db) {
    const std::vector<store::AllocationRecord> allocations = store::Allocations(db);
    v1::ListPoolsResponse response;
    for (const store::PoolRecord& pool : store::Pools(db)) *response.add_pools() = StatusOfPool(pool, allocations);
    return response;
  });
}

std::optional<std::string> WaitForPool(store::Database& db, const scheduler::Selector& runner,
                                       const plan::RunPlan& run) {
  for (const store::PoolRecord& pool : store::Pools(db)) {
    if (pool.spec.max_agents() == 0 || !scheduler::Matches(runner, DeviceOf(pool.spec))) continue;
    return "waiting for pool " + pool.spec.name() + Prospect(StatusOfPool(pool, store::Allocations(db)), run);
  }
  return std::nullopt;
}

}  // namespace harrow::farm
