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

bool DeviceFacts::Suits(const Size& size) const {
  return (size.devices == 1 || is_combinable) && memory_mib.value_or(size.least_card_mib) >= size.least_card_mib;
}

std::optional<Share> DeviceFacts::ShareFor(const Size& size) const {
  return size.share && capacity && size.share->FitsIn(*capacity) ? size.share : std::nullopt;
}

int64_t DeviceFacts::PortionFor(const Size& size) const {
  const std::optional<Share> share = ShareFor(size);
  if (!share || !capacity) return kWholeDevice * size.devices;
  const auto part = [](uint32_t taken, uint32_t all) { return kWholeDevice * taken / std::max(all, 1U); };
  return std::max({int64_t{1}, part(share->card_mib, capacity->card_mib), part(share->host_mib, capacity->host_mib),
                   part(share->millicores, capacity->millicores)});
}

bool AreEnoughFor(const Size& size, std::span<const DeviceFacts* const> devices) {
  return std::ranges::any_of(devices, [&](const DeviceFacts* first) {
    const auto can_join = [&](const DeviceFacts* other) { return other->Suits(size) && other->IsLike(*first); };
    return first->Suits(size) && (size.devices == 1 || std::ranges::count_if(devices, can_join) >= size.devices);
  });
}

DeviceFacts FactsOf(const std::string& agent, const Values& labels, const v1::Device& device) {
  DeviceFacts facts = {.id = device.id(), .facts = harrow::FactsOf(agent, labels, device)};
  if (device.has_card() && device.has_memory_mib()) facts.memory_mib = device.memory_mib();
  if (device.has_capacity()) facts.capacity = Share::From(device.capacity());
  facts.is_combinable = device.is_combinable();
  facts.linked_ids.assign(device.linked_ids().begin(), device.linked_ids().end());
  if (!device.cpus().empty()) facts.first_cpu = device.cpus(0);
  return facts;
}

std::vector<DeviceFacts> FactsOf(const std::string& agent, const v1::Hello& hello) {
  Values labels = Sorted(hello.labels());
  labels.insert_or_assign(kContainersFact, hello.container_engine().empty() ? "none" : hello.container_engine());
  labels.insert_or_assign(kDiscoveryFact, hello.can_discover() ? "yes" : "no");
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
