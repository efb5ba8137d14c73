#include "agent/devices/discovery.h"

#include <nlohmann/json.hpp>

#include "agent/devices/cpu.h"
#include "common/names.h"

namespace harrow::devices {

std::vector<v1::Device> Discover(const DiscoveryOptions& options) { return CpuSlots(options.cpu_slots); }

std::string ToJson(const std::vector<v1::Device>& devices) {
  using Json = nlohmann::ordered_json;
  Json list = Json::array();
  for (const v1::Device& device : devices) {
    list.push_back({{"id", device.id()},
                    {"vendor", device.vendor()},
                    {"arch", device.arch()},
                    {"name", device.name()},
                    {"card", device.has_card() ? Json(device.card()) : Json()},
                    {"pci", device.pci()},
                    {"memory_mib", device.has_memory_mib() ? Json(device.memory_mib()) : Json()},
                    {"driver_version", device.driver_version()},
                    {"cpus", std::vector(device.cpus().begin(), device.cpus().end())},
                    {"env", Sorted(device.env())}});
  }
  return list.dump(2);
}

}  // namespace harrow::devices
