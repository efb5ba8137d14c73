#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "agent/devices/discovery_options.h"
#include "harrow/v1/types.pb.h"

namespace harrow::devices {

// What a driver says of a card right now. Whatever it does not say is absent, never zero.
struct Vitals {
  // Something that makes the card unfit for as long as it lasts, such as kVanished.
  std::string defect;
  // Counts that only rise, by a name for people.
  std::map<std::string, uint64_t> errors;
  // Absent for a part of a card too, since its neighbours share the count.
  std::optional<uint64_t> used_mib;
  // The tool failed, so an empty `defect` does not mean that there is none.
  bool is_unknown = false;
};

inline constexpr const char* kVanished = "has vanished from the driver's list";

// Each throws as RunTool does.
Vitals NvidiaVitals(const v1::Device& device, const DiscoveryOptions& options);
Vitals AmdVitals(const v1::Device& device, const DiscoveryOptions& options);
Vitals IntelVitals(const v1::Device& device, const DiscoveryOptions& options);

}  // namespace harrow::devices
