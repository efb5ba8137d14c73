#pragma once

#include <cstddef>
#include <span>

#include "coordinator/verdict/metric.h"

// Whether a sample of worsenings shows a slowdown. It is Wald's sequential probability ratio test, with his weight
// function for the unknown noise, and with the slowdown's size estimated from the sample, as in Schwarz (1962) and
// Lai (1988). docs/internals/slowdowns.md explains the constants.
namespace harrow::verdict {

inline constexpr size_t kMaxPairs = 40;

// Steady, slower or too noisy, or unspecified while another pair could tell more. `tests` is how many metrics share one
// allowance for false alarms.
v1::Finding TestPairs(std::span<const double> worsenings, double tolerance, size_t tests);

// For a sample that will not grow: whether it is worse than the tolerance, and not by chance.
bool ShowsSlowdown(std::span<const double> worsenings, double tolerance, size_t tests);

// There must be a worsening.
v1::Estimate EstimateOf(std::span<const double> worsenings, const Metric& metric);

}  // namespace harrow::verdict
