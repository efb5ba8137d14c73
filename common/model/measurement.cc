#include "common/model/measurement.h"

#include <fmt/core.h>

#include <cmath>

#include "common/base/text.h"

namespace harrow {

double ValueOn(const v1::Level& level, const std::string& machine) {
  const auto factor = level.machines().find(machine);
  return level.value() * (factor == level.machines().end() ? 1 : factor->second);
}

bool IsInDoubt(v1::Finding finding) {
  return finding != v1::FINDING_UNSPECIFIED && finding != v1::FINDING_STEADY && finding != v1::FINDING_SLOWER;
}

std::string DescribeEstimate(const v1::Estimate& estimate, std::string_view noun) {
  // Adding 0 turns -0 into 0.
  const auto percent = [](double fraction) { return std::round(1000 * fraction) / 10 + 0.0; };
  return fmt::format("{:+.1f}% ({:.1f} to {:.1f}), {}", percent(estimate.change()), percent(estimate.low()),
                     percent(estimate.high()), Count(estimate.count(), noun));
}

}  // namespace harrow
