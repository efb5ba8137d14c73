#include "coordinator/scheduler/selector.h"

#include <algorithm>
#include <set>

namespace harrow::scheduler {

std::vector<DeviceFacts> FactsOf(const std::string& agent, const v1::Hello& hello) {
  std::vector<DeviceFacts> devices;
  for (const v1::Device& device : hello.devices()) {
    Values facts = {{"agent", agent},
                    {"vendor", device.vendor()},
                    {"arch", device.arch()},
                    {"name", device.name()},
                    {"card", device.has_card() ? std::to_string(device.card()) : ""},
                    {"driver_version", device.driver_version()}};
    facts.insert(hello.labels().begin(), hello.labels().end());
    devices.push_back({.id = device.id(), .facts = std::move(facts)});
  }
  return devices;
}

bool Matches(const Selector& selector, const DeviceFacts& device) {
  return std::all_of(selector.facts().begin(), selector.facts().end(), [&](const auto& wanted) {
    const auto fact = device.facts.find(wanted.first);
    const auto& values = wanted.second.values();
    return fact != device.facts.end() && std::find(values.begin(), values.end(), fact->second) != values.end();
  });
}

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
