#include "common/base/sizes.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow {
namespace {

// K, Ki and KiB are 1024, as Slurm, systemd and Docker have it. KB is 1000.
std::optional<double> BytesInUnit(std::string_view unit) {
  if (unit == "b") return 1;
  const size_t position = std::string_view("kmgtp").find(unit.substr(0, 1));
  if (unit.empty() || position == std::string_view::npos) return std::nullopt;
  unit.remove_prefix(1);
  if (unit == "b") return std::pow(1000, position + 1);
  if (unit.empty() || unit == "i" || unit == "ib") return std::pow(1024, position + 1);
  return std::nullopt;
}

}  // namespace

uint64_t ParseSize(std::string_view text) {
  constexpr double kMaxBytes = 0x1p60;
  const std::string lowered = absl::AsciiStrToLower(std::string(Trimmed(text)));
  if (lowered == "0") return 0;
  const size_t digits = std::min(lowered.find_first_not_of("0123456789."), lowered.size());
  const std::optional<double> unit = BytesInUnit(Trimmed(std::string_view(lowered).substr(digits)));
  double count = 0;
  if (!unit || !absl::SimpleAtod(lowered.substr(0, digits), &count) || count * *unit > kMaxBytes) {
    throw InvalidInput("{} is not a size; write it with a unit, as in 512MiB or 32GiB", Quoted(text));
  }
  return static_cast<uint64_t>(count * *unit);
}

std::string HumanSize(uint64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  auto count = static_cast<double>(bytes);
  size_t unit = 0;
  for (; count >= 1024 && unit + 1 < kUnits.size(); ++unit) count /= 1024;
  return fmt::format("{:g} {}", std::round(count * 10) / 10, kUnits.at(unit));
}

}  // namespace harrow
