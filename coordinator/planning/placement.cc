#include "coordinator/planning/placement.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/base/sizes.h"
#include "common/base/times.h"
#include "common/model/facts.h"
#include "coordinator/store/agents.h"
#include "coordinator/store/devices.h"
#include "coordinator/store/job_names.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/pools.h"

namespace harrow::planning {
namespace {

Devices DevicesOfAgents(store::Database& db, bool online_only) {
  Devices devices;
  for (const store::AgentRecord& agent : store::Agents(db)) {
    if (agent.online || !online_only) {
      std::ranges::move(scheduler::FactsOf(agent.name, agent.hello), std::back_inserter(devices));
    }
  }
  return devices;
}

}  // namespace

scheduler::DeviceFacts DeviceOf(const v1::Pool& pool) {
  scheduler::DeviceFacts device = {.facts = Sorted(pool.labels()), .is_combinable = true};
  device.facts.try_emplace(kDiscoveryFact, "yes");
  return device;
}

size_t DevicesOfEachAgent(const v1::Pool& pool) { return pool.gpus() > 0 ? pool.gpus() : pool.cpu_slots(); }

Devices WithPools(store::Database& db, Devices devices) {
  for (const store::PoolRecord& pool : store::Pools(db)) {
    if (pool.spec.max_agents() > 0) devices.insert(devices.end(), DevicesOfEachAgent(pool.spec), DeviceOf(pool.spec));
  }
  return devices;
}

Devices KnownDevices(store::Database& db) { return WithPools(db, DevicesOfAgents(db, false)); }

Devices OnlineDevices(store::Database& db) { return DevicesOfAgents(db, true); }

Devices WorkingDevices(store::Database& db) {
  std::set<std::pair<std::string, std::string>> quarantined;
  for (const store::UnhealthyDevice& device : store::UnhealthyDevices(db)) {
    if (device.state == v1::DEVICE_STATE_QUARANTINED) quarantined.emplace(device.agent, device.device);
  }
  Devices devices;
  for (const store::AgentRecord& agent : store::Agents(db)) {
    if (!agent.online || !agent.drain_reason.empty() || !agent.pause_reason.empty()) continue;
    for (scheduler::DeviceFacts& device : scheduler::FactsOf(agent.name, agent.hello)) {
      if (!quarantined.contains({agent.name, device.id}) && !agent.occupied_devices.contains(device.id)) {
        devices.push_back(std::move(device));
      }
    }
  }
  return devices;
}

bool HasArch(const Devices& devices, const scheduler::Selector& runner, const std::string& arch) {
  return std::ranges::any_of(devices, [&](const scheduler::DeviceFacts& device) {
    return scheduler::Matches(runner, device) && device.facts.at("arch") == arch;
  });
}

Values LastArchs(store::Database& db, const std::string& job_name, const std::string& submitter) {
  const std::optional<JobId> last = store::LatestJobNamed(
      db, job_name, submitter, [](const store::NamedJob& job) { return job.has_started && !job.is_rerun; });
  if (!last) return {};
  const store::JobRecord job = store::LoadJob(db, *last);
  Values archs;
  for (int run = 0; run < job.plan.runs_size(); ++run) archs[job.plan.runs(run).id()] = job.runs[run].arch;
  return archs;
}

Names ChoicesNobodyHas(const scheduler::Selector& runner, const Devices& devices) {
  Names choices;
  for (const auto& [fact, values] : Sorted(runner.facts())) {
    for (const std::string& value : values.values()) {
      scheduler::Selector alone;
      (*alone.mutable_facts())[fact].add_values(value);
      if (scheduler::ArchitecturesFor(alone, devices).empty()) choices.push_back(fmt::format("{}={}", fact, value));
    }
  }
  return choices;
}

std::string ExplainNoFit(const scheduler::Selector& runner, const Devices& devices) {
  if (devices.empty()) return "no agent has joined yet (`harrow agent add NAME` enrols one)";
  std::map<std::string, std::set<std::string>> offered;
  for (const scheduler::DeviceFacts& device : devices) {
    for (const auto& [fact, value] : device.facts) {
      auto& values = offered[fact];
      if (!value.empty()) values.insert(value);
    }
  }
  Names wanted;
  Names choices;
  for (const auto& [fact, values] : Sorted(runner.facts())) {
    if (!offered.contains(fact)) return UnknownName("device fact or agent label", fact, KeysOf(offered));
    wanted.push_back(fmt::format("{}={}", fact, fmt::join(values.values(), "|")));
    const auto& known = offered[fact];
    choices.push_back(known.empty() ? "no " + fact : fmt::format("{}={}", fact, fmt::join(known, "|")));
  }
  return fmt::format("no known device has {} (the farm has {})", fmt::join(wanted, " and "), fmt::join(choices, ", "));
}

std::string ExplainShortfall(const scheduler::Selector& runner, const scheduler::Size& size, const Devices& devices) {
  std::map<std::string, std::vector<const scheduler::DeviceFacts*>> hosts;
  uint64_t largest_mib = 0;
  for (const scheduler::DeviceFacts& device : devices) {
    if (!scheduler::Matches(runner, device)) continue;
    hosts[device.id.empty() ? "pool " + device.facts.at("pool") : device.facts.at("agent")].push_back(&device);
    largest_mib = std::max(largest_mib, device.memory_mib.value_or(size.least_card_mib));
  }
  const auto has_host_for = [&](uint32_t count) {
    return std::ranges::any_of(
        hosts, [&](const auto& host) { return AreEnoughFor({count, size.least_card_mib}, host.second); });
  };
  if (hosts.empty() || has_host_for(size.devices)) return "";
  if (largest_mib < size.least_card_mib) {
    return fmt::format("{} of card memory, and the largest card that fits has {}",
                       HumanSize(uint64_t{size.least_card_mib} << 20), HumanSize(largest_mib << 20));
  }
  uint32_t most = 1;
  while (has_host_for(most + 1)) ++most;
  const bool has_more =
      std::ranges::any_of(hosts, [&](const auto& host) { return host.second.size() >= size.devices; });
  std::string hint;
  if (hosts.begin()->second.front()->IsCpuSlot()) hint = " (`harrow up` and `harrow-agent` take --cpu-slots)";
  if (has_more) hint = " (they must be alike and large enough, no MIG instances, and their agent up to date)";
  return fmt::format("{} devices on one host, and no host can give it more than {}{}", size.devices, most, hint);
}

absl::Duration LifetimeOf(const v1::Pool& pool) {
  const absl::Duration limit = FromProto(pool.time_limit());
  return limit - std::min(limit / 10, absl::Minutes(1));
}

}  // namespace harrow::planning
