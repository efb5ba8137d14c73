#include "coordinator/web/assets.h"

#include <map>

namespace harrow::web {

std::optional<Asset> FindAsset(std::string_view name) {
  using Table = std::map<std::string_view, std::string_view>;
  static const Table kFiles = {
#include "dashboard.inc"
  };
  static const Table kTypes = {{".css", "text/css; charset=utf-8"},
                               {".html", "text/html; charset=utf-8"},
                               {".js", "text/javascript; charset=utf-8"},
                               {".svg", "image/svg+xml"}};
  const auto file = kFiles.find(name);
  if (file == kFiles.end()) return std::nullopt;
  return Asset{.content_type = kTypes.at(name.substr(name.rfind('.'))), .content = file->second};
}

}  // namespace harrow::web
