#pragma once

#include <absl/time/time.h>

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/files.h"
#include "harrow/v1/types.pb.h"

namespace harrow::devices {

struct DiscoveryOptions {
  int cpu_slots = 1;
  // The numbers of the cards to use. Absent means all; empty means none, without looking.
  std::optional<std::set<uint64_t>> cards;
  bool intel_tiles = false;
  // Where `sys` and `dev` are.
  fs::path host_root = "/";
  // For each call of a vendor's tool.
  absl::Duration tool_timeout;
};

// Reads the value of `--cards`: "0,2", "all" or "none".
std::optional<std::set<uint64_t>> ParseCards(std::string_view text);

// The devices that this agent may use, GPUs first. Throws if the host should have cards and none can be read.
std::vector<v1::Device> Discover(const DiscoveryOptions& options);

// As `harrow-agent --list-devices` prints them.
std::string ToJson(const std::vector<v1::Device>& devices);

}  // namespace harrow::devices
