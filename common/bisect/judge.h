#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/names.h"
#include "common/bisect/search.h"
#include "harrow/v1/job.pb.h"

namespace harrow::bisect {

// The case to bisect, the values to search, and what counts as bad.
struct Target {
  // The case, as it came out in the job that is bisected.
  v1::Result original;
  Names values;
  // Empty if a failure is what is bad.
  std::string metric;
  bool lower_is_better = true;
  bool counts_any_failure = false;

  // Whether each trial is measured in turns with the job. A count has no noise to cancel, and may be 0.
  bool IsPaired() const;
};

// For a case that passed and is held against its job all the same: the metric that is slower, or that its note blames.
std::optional<std::string> RegressedMetric(const v1::Result& result);

// What a trial's rows for the case's task say of that case.
v1::Result ResultAmong(const std::vector<v1::Result>& rows, const v1::Result& original);

// One job, which ran the case's task at one value.
struct Trial {
  size_t value = 0;
  int round = 0;
  uint64_t job = 0;
  bool is_paired = false;
  v1::Result result;
};

// Pure: says what trials mean. That depends on the other trials, so it is made anew when they change.
class Judge {
 public:
  Judge(const Target& target, const std::vector<Trial>& trials);

  Reading Read(const Trial& trial) const;
  // For each value.
  std::vector<std::vector<Reading>> Readings() const;

  // Whether it is unusable only because it failed in another way than the original.
  bool FailsOtherwise(const Trial& trial) const;

  // After pairs: as it would have been when and where the job measured its own.
  std::optional<double> MetricOf(const Trial& trial) const;
  // The median over the value's trials.
  std::optional<double> MetricAt(size_t value) const;
  // Halfway between the outermost values that were measured. Absent while those are alike.
  std::optional<double> threshold() const { return threshold_; }

 private:
  bool IsOriginalFailure(const Trial& trial) const;
  std::optional<double> Midpoint() const;

  const Target& target_;
  const std::vector<Trial>& trials_;
  bool requires_original_failure_;
  std::optional<double> threshold_;
};

}  // namespace harrow::bisect
