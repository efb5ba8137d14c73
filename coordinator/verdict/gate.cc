#include "coordinator/verdict/gate.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.h"

namespace harrow::verdict {

Ending JudgeRun(v1::Gate gate, const std::map<v1::Verdict, size_t>& cases) {
  const auto count = [&](v1::Verdict verdict) { return cases.contains(verdict) ? cases.at(verdict) : 0; };
  const size_t failures = count(v1::VERDICT_NEW_FAILURE);
  const size_t flaky = count(v1::VERDICT_FLAKY);
  const size_t skipped = count(v1::VERDICT_SKIPPED);
  const size_t missing = count(v1::VERDICT_MISSING);

  if (gate != v1::GATE_NONE && failures > 0) return {v1::STATE_FAILED, Count(failures, "new failure")};
  if (gate == v1::GATE_STRICT && flaky + skipped > 0) {
    return {v1::STATE_FAILED, fmt::format("{} flaky and {} skipped under the strict gate", flaky, skipped)};
  }
  if (missing > 0) return {v1::STATE_INCOMPLETE, Count(missing, "result") + " missing"};
  if (failures + flaky + count(v1::VERDICT_OK) == 0) return {v1::STATE_INCOMPLETE, "everything was skipped"};
  return {v1::STATE_PASSED, ""};
}

v1::State JudgeJob(std::span<const v1::State> runs) {
  for (const v1::State state : {v1::STATE_CANCELLED, v1::STATE_FAILED, v1::STATE_INCOMPLETE}) {
    if (std::ranges::find(runs, state) != runs.end()) return state;
  }
  return v1::STATE_PASSED;
}

}  // namespace harrow::verdict
