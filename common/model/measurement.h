#pragma once

#include <string>
#include <string_view>

#include "harrow/v1/metric.pb.h"

namespace harrow {

double ValueOn(const v1::Level& level, const std::string& machine);
// That of its level, where it was measured.
inline double LevelOf(const v1::Measurement& measurement) {
  return ValueOn(measurement.level(), measurement.machine());
}

// Whether people should look at it, although it fails nothing.
bool IsInDoubt(v1::Finding finding);

// "+5.2% (4.1 to 6.3), 4 pairs", with "pair" for the noun.
std::string DescribeEstimate(const v1::Estimate& estimate, std::string_view noun);

}  // namespace harrow
