#pragma once

#include <optional>

#include "common/base/files.h"

namespace harrow {

// Where the CLI keeps a user's login and local farm: HARROW_HOME, or else ~/.local/state/harrow.
std::optional<fs::path> HarrowHome();

inline constexpr const char* kLoginFile = "token";
inline constexpr const char* kLocalFarmFolder = "local";

}  // namespace harrow
