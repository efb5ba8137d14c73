#pragma once

#include <string>
#include <string_view>

#include "harrow/v1/job.pb.h"
#include "harrow/v1/metric.pb.h"

namespace harrow {

double ValueOn(const v1::Level& level, const std::string& machine);
// That of its level, where it was measured.
inline double LevelOf(const v1::Measurement& measurement) {
  return ValueOn(measurement.level(), measurement.machine());
}

// Whether people should look at it, although it fails nothing.
bool IsInDoubt(v1::Finding finding);

// It passed, but with a metric beyond an expected limit. Its note says which.
inline bool BreaksLimit(const v1::Result& result) {
  return result.outcome() == v1::OUTCOME_PASS && result.verdict() == v1::VERDICT_NEW_FAILURE;
}

// "+5.2% (4.1 to 6.3), 4 pairs", with "pair" for the noun.
std::string DescribeEstimate(const v1::Estimate& estimate, std::string_view noun);

}  // namespace harrow
