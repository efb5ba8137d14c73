#include "common/base/paths.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/digest.h"
#include "common/base/text.h"

namespace harrow {

std::string PathComponent(std::string_view text) {
  std::string component;
  for (const char c : text) {
    const bool is_special = c == '/' || c == '%' || (c == '.' && component.empty());
    component += is_special ? fmt::format("%{:02X}", c) : std::string(1, c);
  }
  constexpr size_t kMaxBytes = 200;
  return component.size() <= kMaxBytes ? component : Shortened(component, kMaxBytes) + Digest(text).substr(0, 16);
}

bool IsContainedPath(std::string_view path) {
  return path.find('\0') == std::string_view::npos && std::ranges::none_of(Split(path, '/'), [](std::string_view part) {
           return part.empty() || part == "." || part == "..";
         });
}

}  // namespace harrow
