#include "cli/commands/import/log_name.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>

#include <array>
#include <span>

namespace harrow::cli {
namespace {

constexpr auto kDtypes = std::to_array<std::string_view>({"float32", "bfloat16", "float16", "amp_bf16", "amp_fp16"});
constexpr auto kModes = std::to_array<std::string_view>(
    {"training", "inference", "inference-no-freezing", "inference-freezing", "inference-with-freezing"});
constexpr auto kDevices = std::to_array<std::string_view>({"xpu", "cuda", "cpu"});
constexpr auto kScenarios = std::to_array<std::string_view>({"accuracy", "performance"});

// Takes a separator and a value off the end of `name`, if it ends in one of them.
bool TakeLast(absl::string_view& name, char separator, std::span<const std::string_view> values, std::string& taken) {
  for (const std::string_view value : values) {
    if (!absl::ConsumeSuffix(&name, fmt::format("{}{}", separator, value))) continue;
    taken = value;
    return true;
  }
  return false;
}

}  // namespace

// Suites and dtypes hold underscores, so it goes from the end by the known values, and the suite is what is left.
std::optional<LogName> SplitLogName(const fs::path& path) {
  const std::string stem = absl::AsciiStrToLower(path.stem().string());
  absl::string_view rest = stem;
  LogName name;
  // torch-xpu-ops' scripts write names with underscores, and its runner with hyphens.
  const char separator = absl::ConsumePrefix(&rest, "inductor_") ? '_' : '-';
  if (separator == '-' && !absl::ConsumePrefix(&rest, "inductor-results-") &&
      !absl::ConsumePrefix(&rest, "inductor-")) {
    return std::nullopt;
  }
  if (!TakeLast(rest, separator, kScenarios, name.scenario) || !TakeLast(rest, separator, kDevices, name.device) ||
      !TakeLast(rest, separator, kModes, name.mode) || !TakeLast(rest, separator, kDtypes, name.dtype)) {
    return std::nullopt;
  }
  name.suite = std::string(rest);
  return name;
}

}  // namespace harrow::cli
