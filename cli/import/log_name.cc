#include "cli/import/log_name.h"

#include <absl/strings/ascii.h>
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

// Takes `_VALUE` off the end of `name`, if it ends in one of them.
bool TakeLast(std::string& name, std::span<const std::string_view> values, std::string& taken) {
  for (const std::string_view value : values) {
    if (!name.ends_with(fmt::format("_{}", value))) continue;
    name.resize(name.size() - value.size() - 1);
    taken = value;
    return true;
  }
  return false;
}

}  // namespace

// Suites and dtypes hold underscores, so it goes from the end by the known values, and the suite is what is left.
std::optional<LogName> SplitLogName(const fs::path& path) {
  constexpr std::string_view kPrefix = "inductor_";
  std::string rest = absl::AsciiStrToLower(path.stem().string());
  LogName name;
  if (!TakeLast(rest, kScenarios, name.scenario) || !TakeLast(rest, kDevices, name.device) ||
      !TakeLast(rest, kModes, name.mode) || !TakeLast(rest, kDtypes, name.dtype) || !rest.starts_with(kPrefix)) {
    return std::nullopt;
  }
  name.suite = rest.substr(kPrefix.size());
  return name;
}

}  // namespace harrow::cli
