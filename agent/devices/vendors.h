#pragma once

#include <set>
#include <string>
#include <vector>

#include "agent/devices/discovery_options.h"
#include "harrow/v1/types.pb.h"

namespace harrow::devices {

struct Inventory {
  // The devices that the driver offers, granted or not.
  size_t visible = 0;
  std::vector<v1::Device> granted;
  // The ids of those on which the driver allows only one process.
  std::set<std::string> exclusive;
};

// Each throws Unavailable, with the cause and its remedy, if its vendor's cards should be here and none can be read.
Inventory NvidiaDevices(const DiscoveryOptions& options);
Inventory AmdDevices(const DiscoveryOptions& options);
Inventory IntelDevices(const DiscoveryOptions& options);

}  // namespace harrow::devices
