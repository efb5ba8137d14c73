#pragma once

#include <optional>
#include <string_view>

namespace harrow::web {

struct Asset {
  std::string_view content_type;
  std::string_view content;
};

// A file of web/dashboard/, as it was built into the program.
std::optional<Asset> FindAsset(std::string_view name);

}  // namespace harrow::web
