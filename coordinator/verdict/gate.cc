#include "coordinator/verdict/gate.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "common/base/names.h"
#include "common/base/text.h"

namespace harrow::verdict {

Ending JudgeRun(v1::Gate gate, const std::map<v1::Verdict, size_t>& cases, size_t regressions) {
  const auto count = [&](v1::Verdict verdict) { return cases.contains(verdict) ? cases.at(verdict) : 0; };
  Names objections;
  const auto object = [&](size_t number, std::string_view noun) {
    if (number > 0) objections.push_back(Count(number, noun));
  };
  if (gate == v1::GATE_BASELINE) object(regressions, "regression");
  if (gate == v1::GATE_EXPECTED || gate == v1::GATE_STRICT) object(count(v1::VERDICT_NEW_FAILURE), "new failure");
  if (gate != v1::GATE_NONE) object(count(v1::VERDICT_SLOWER), "slowdown");
  if (gate == v1::GATE_STRICT) {
    const size_t general = objections.size();
    object(count(v1::VERDICT_KNOWN_FAILURE), "known failure");
    object(count(v1::VERDICT_FLAKY), "flaky result");
    object(count(v1::VERDICT_SKIPPED), "skip");
    if (objections.size() > general) objections.back() += " under the strict gate";
  }
  if (!objections.empty()) return {v1::STATE_FAILED, absl::StrJoin(objections, ", ")};

  if (const size_t missing = count(v1::VERDICT_MISSING); missing > 0) {
    return {v1::STATE_INCOMPLETE, Count(missing, "result") + " missing"};
  }
  const auto is_skipped = [](const auto& entry) { return entry.first == v1::VERDICT_SKIPPED || entry.second == 0; };
  if (std::ranges::all_of(cases, is_skipped)) return {v1::STATE_INCOMPLETE, "everything was skipped"};
  return {v1::STATE_PASSED, ""};
}

v1::State JudgeJob(std::span<const v1::State> runs) {
  for (const v1::State state : {v1::STATE_CANCELLED, v1::STATE_FAILED, v1::STATE_INCOMPLETE}) {
    if (std::ranges::find(runs, state) != runs.end()) return state;
  }
  return v1::STATE_PASSED;
}

}  // namespace harrow::verdict
