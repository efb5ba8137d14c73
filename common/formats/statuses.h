#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "harrow/v1/types.pb.h"

// What a result format says about its rows, beyond their outcomes.
namespace harrow::results {

// For a word in the `accuracy` column of a result or a baseline. The set is open, so one that we do not know is a
// failure.
v1::Outcome OutcomeOfAccuracy(std::string_view status);

// How far a model got, in a format whose statuses are the stages of a pipeline. Higher is better.
std::optional<int> RankOf(v1::ResultFormat format, std::string_view status);

// The format's measurements, and for each whether lower values are better. For results whose suite is not stored.
std::map<std::string, bool> UsualMetrics(v1::ResultFormat format);

}  // namespace harrow::results
