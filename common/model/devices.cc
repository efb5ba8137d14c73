#include "common/model/devices.h"

#include <absl/strings/str_join.h>

#include <set>

#include "common/model/model_list.h"

namespace harrow {

v1::Device AsListed(v1::Device device) {
  device.clear_env();
  device.clear_cpus();
  device.clear_linked_ids();
  return device;
}

// The devices are of one model, so they differ only in their vendor's mask, which is a list.
v1::Device Combined(std::span<const v1::Device> devices) {
  v1::Device combined = devices.front();
  if (devices.size() == 1) return combined;
  for (auto& [name, value] : *combined.mutable_env()) {
    Names values;
    for (const v1::Device& device : devices) values.push_back(device.env().at(name));
    value = absl::StrJoin(WithoutRepeats(values), ",");
  }
  std::set<uint32_t> cpus;
  for (const v1::Device& device : devices) cpus.insert(device.cpus().begin(), device.cpus().end());
  combined.mutable_cpus()->Assign(cpus.begin(), cpus.end());
  return combined;
}

}  // namespace harrow
