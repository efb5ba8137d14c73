#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>
#include <utility>

// The daemons' own log, on standard error. This header keeps spdlog out of every other unit.
namespace harrow::log {

enum class Level : std::uint8_t { kInfo, kWarning, kError };

// From now on each entry is one JSON object on one line. Call it before any thread starts.
void UseJson();

void Write(Level level, std::string_view message);

template <typename... Args>
void Info(fmt::format_string<Args...> format, Args&&... args) {
  Write(Level::kInfo, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void Warning(fmt::format_string<Args...> format, Args&&... args) {
  Write(Level::kWarning, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void Error(fmt::format_string<Args...> format, Args&&... args) {
  Write(Level::kError, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace harrow::log
