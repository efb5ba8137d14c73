#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "common/model/ids.h"
#include "coordinator/verdict/metric.h"

// What a metric is held to. A level gets better by itself, and worse only when a person accepts that.
namespace harrow::verdict {

inline constexpr size_t kValuesForLevel = 3;
// Each measurement carries the level that it was held to, so no more need be read.
inline constexpr size_t kMaxHistory = 20;

// One metric of one case in an earlier job.
struct Point {
  JobId job = 0;
  // Only its value, if it was never judged.
  v1::Measurement measurement;
  bool is_imported = false;
  bool is_accepted = false;
};

// `history` is oldest first, and of one job name.
std::optional<v1::Level> LevelAfter(std::span<const Point> history, const Metric& metric);

// With the noise of this history, and the band and limit that follow from it.
v1::Level LevelAt(double value, JobId job, v1::LevelOrigin origin, std::span<const Point> history,
                  const Metric& metric);

// Where pairs cost no build, a value is worth them beyond this narrower band.
double InnerBand(const v1::Level& level, const Metric& metric);

}  // namespace harrow::verdict
