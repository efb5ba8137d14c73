#pragma once

#include <string>
#include <vector>

#include "harrow/v1/types.pb.h"

namespace harrow::devices {

struct DiscoveryOptions {
  int cpu_slots = 1;
};

// The devices that this agent may use.
std::vector<v1::Device> Discover(const DiscoveryOptions& options);

// As `harrow-agent --list-devices` prints them.
std::string ToJson(const std::vector<v1::Device>& devices);

}  // namespace harrow::devices
