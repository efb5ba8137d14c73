#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <optional>
#include <set>

#include "common/base/files.h"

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

}  // namespace harrow::devices
