#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "common/model/ids.h"
#include "coordinator/verdict/assessment.h"
#include "coordinator/verdict/expectations.h"
#include "coordinator/verdict/metric.h"

// What one row of one attempt means, given what was known before.
namespace harrow::verdict {

// The same task in another job.
struct PastResult {
  JobId job = 0;
  bool has_task = false;
  // Those that failed then, and in a baseline also those that fail now.
  std::unordered_map<std::string, v1::Case> cases;
};

struct Background {
  std::string model;
  v1::ResultFormat format = v1::RESULT_FORMAT_UNSPECIFIED;
  Expected expected;
  // The latest result on this card model.
  PastResult last;
  // Only under the baseline gate.
  std::optional<PastResult> baseline;
  // Those that the suite judges.
  std::map<std::string, Metric> metrics;
  // Signatures that reruns have confirmed often enough in this run.
  std::set<std::string> settled;
};

// Never `slower`, which takes more than one attempt, and `flaky` only if the harness repeated the case itself.
Assessment Assess(const v1::Case& row, const Background& background);

// For a task that ran to its end with this outcome, and so has no unnamed case: `fixed`, if it was known to die.
std::optional<Assessment> AssessRecovery(v1::Outcome outcome, const Background& background);

// Why a new failure needs no second opinion. Empty if it does.
std::string WhyNoRerun(const v1::Case& row, const Background& background);

// Whether a signature's reruns may stop, after so many have failed again and so many have passed.
bool IsSettled(int confirmed, int flaked);

}  // namespace harrow::verdict
