#include "coordinator/scheduler/selector.h"

#include <algorithm>
#include <set>

#include "common/model/facts.h"

namespace harrow::scheduler {

bool DeviceFacts::IsLike(const DeviceFacts& other) const {
  return std::ranges::all_of(std::array{"name", "driver_version", "driver"}, [&](const char* fact) {
    const auto ours = facts.find(fact);
    const auto theirs = other.facts.find(fact);
    return ours == facts.end() || theirs == other.facts.end() || ours->second == theirs->second;
  });
}

DeviceFacts FactsOf(const std::string& agent, const Values& labels, const v1::Device& device) {
  return {.id = device.id(), .facts = harrow::FactsOf(agent, labels, device)};
}

std::vector<DeviceFacts> FactsOf(const std::string& agent, const v1::Hello& hello) {
  Values labels = Sorted(hello.labels());
  labels.insert_or_assign(kContainersFact, hello.container_engine().empty() ? "none" : hello.container_engine());
  std::vector<DeviceFacts> devices;
  for (const v1::Device& device : hello.devices()) devices.push_back(FactsOf(agent, labels, device));
  return devices;
}

bool Matches(const Selector& selector, const DeviceFacts& device) { return HasFacts(device.facts, selector.facts()); }

Names ArchitecturesFor(const Selector& selector, const std::vector<DeviceFacts>& devices) {
  std::set<std::string> gpus;
  std::set<std::string> cpus;
  for (const DeviceFacts& device : devices) {
    if (Matches(selector, device)) (device.IsCpuSlot() ? cpus : gpus).insert(device.facts.at("arch"));
  }
  if (gpus.empty() || selector.facts().contains("vendor") || selector.facts().contains("arch")) gpus.merge(cpus);
  return {gpus.begin(), gpus.end()};
}

Selector PinnedTo(const std::string& arch, Selector selector) {
  auto& values = (*selector.mutable_facts())["arch"];
  values.clear_values();
  values.add_values(arch);
  return selector;
}

}  // namespace harrow::scheduler
