#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "agent/devices/discovery_options.h"
#include "harrow/v1/types.pb.h"

namespace harrow::devices {

// Reads the value of `--cards`: "0,2", "all" or "none".
std::optional<std::set<uint64_t>> ParseCards(std::string_view text);

// The devices that this agent may use, GPUs first. Throws if the host should have cards and none can be read.
std::vector<v1::Device> Discover(const DiscoveryOptions& options);

// As `harrow-agent --list-devices` prints them.
std::string ToJson(const std::vector<v1::Device>& devices);

}  // namespace harrow::devices
