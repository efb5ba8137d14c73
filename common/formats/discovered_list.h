#pragma once

#include <string_view>
#include <vector>

#include "harrow/v1/agent.pb.h"

namespace harrow {

// The coordinator plans them in one go, while other work waits.
inline constexpr size_t kMaxDiscoveredModels = 50'000;

// Reads HARROW_LIST: on each line a model's name, or an object with its name and what it needs. A name that repeats is
// kept once.
std::vector<v1::ListedModel> ParseDiscoveredList(std::string_view bytes);

}  // namespace harrow
