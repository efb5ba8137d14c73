#include "common/model/facts.h"

#include <algorithm>

namespace harrow {

void WantContainers(google::protobuf::Map<std::string, v1::ValueList>& wanted) {
  v1::ValueList& engines = wanted[kContainersFact];
  if (!engines.values().empty()) return;
  engines.add_values("podman");
  engines.add_values("docker");
}

void WantDiscovery(google::protobuf::Map<std::string, v1::ValueList>& wanted) {
  wanted[kDiscoveryFact].clear_values();
  wanted[kDiscoveryFact].add_values("yes");
}

Values FactsOf(const std::string& agent, const Values& labels, const v1::Device& device) {
  Values facts = {{"agent", agent},
                  {"vendor", device.vendor()},
                  {"arch", device.arch()},
                  {"name", device.name()},
                  {"card", device.has_card() ? std::to_string(device.card()) : ""},
                  {"driver_version", device.driver_version()}};
  facts.insert(labels.begin(), labels.end());
  return facts;
}

bool HasFacts(const Values& facts, const google::protobuf::Map<std::string, v1::ValueList>& wanted) {
  return std::ranges::all_of(wanted, [&](const auto& choice) {
    const auto fact = facts.find(choice.first);
    return fact != facts.end() && std::ranges::count(choice.second.values(), fact->second) > 0;
  });
}

}  // namespace harrow
