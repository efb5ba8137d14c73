#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "harrow/v1/types.pb.h"

// What a result format says about its rows, beyond their outcomes.
namespace harrow::results {

// The status of a pass that the harness got only by running the case again.
inline constexpr std::string_view kPassedOnRerun = "rerun";
// The status of the unnamed case, in a file whose harness was interrupted.
inline constexpr std::string_view kInterrupted = "interrupted";
// The status of a skip that did run, and failed as the test itself allows.
inline constexpr std::string_view kAllowedFailure = "xfail";

// For a word in the `accuracy` column of a result or a baseline. The set is open, so one that we do not know is a
// failure.
v1::Outcome OutcomeOfAccuracy(std::string_view status);

// Whether a word that OutcomeOfAccuracy takes for a failure is more likely a slip for `pass`.
bool MayMeanPass(std::string_view status);

// Whether a baseline file's figure in this column is a limit.
bool IsLimitedCounter(std::string_view column);

// Whether a task can have more than the one case that stands for its model.
bool HasNamedCases(v1::ResultFormat format);

// How far a model got, in a format whose statuses are the stages of a pipeline. Higher is better.
std::optional<int> RankOf(v1::ResultFormat format, std::string_view status);

// The format's measurements, and for each whether lower values are better. For results whose suite is not stored.
std::map<std::string, bool> UsualMetrics(v1::ResultFormat format);

}  // namespace harrow::results
