#pragma once

#include <string_view>

// The coordinator starts some texts with these, and released clients look for them, so they never change.
namespace harrow {

// A run's reason, when only an admin can get it going.
inline constexpr std::string_view kWaitingForAnAgent = "waiting for an agent";
// The note of a known failure that now fails in another way.
inline constexpr std::string_view kStatusChanged = "status changed";

}  // namespace harrow
