#include "common/formats/statuses.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

namespace harrow::results {

v1::Outcome OutcomeOfAccuracy(std::string_view status) {
  static const std::map<std::string, v1::Outcome> kOutcomes = {{"pass", v1::OUTCOME_PASS},
                                                               // The harness compared nothing.
                                                               {"pass_due_to_skip", v1::OUTCOME_SKIP},
                                                               {"timeout", v1::OUTCOME_TIMEOUT},
                                                               // Our own reports write these.
                                                               {"skip", v1::OUTCOME_SKIP},
                                                               {"crash", v1::OUTCOME_CRASH},
                                                               {"error", v1::OUTCOME_ERROR},
                                                               {"not_run", v1::OUTCOME_NOT_RUN}};
  const auto known = kOutcomes.find(absl::AsciiStrToLower(std::string(status)));
  return known == kOutcomes.end() ? v1::OUTCOME_FAIL : known->second;
}

std::optional<int> RankOf(v1::ResultFormat format, std::string_view status) {
  static constexpr auto kE2esharkStages = std::to_array<std::string_view>(
      {"setup", "import_model", "preprocessing", "compilation", "construct_inputs", "native_inference",
       "compiled_inference", "postprocessing", "results_summary", "numerics", "pass"});
  if (format != v1::RESULT_FORMAT_E2ESHARK_JSON) return std::nullopt;
  std::string word = absl::AsciiStrToLower(std::string(status));
  std::ranges::replace(word, '-', '_');
  const auto* const stage = std::ranges::find(kE2esharkStages, word);
  if (stage == kE2esharkStages.end()) return std::nullopt;
  return static_cast<int>(stage - kE2esharkStages.begin());
}

std::map<std::string, bool> UsualMetrics(v1::ResultFormat format) {
  switch (format) {
    case v1::RESULT_FORMAT_DYNAMO_CSV: return {{"speedup", false}, {"abs_latency", true}};
    case v1::RESULT_FORMAT_E2ESHARK_JSON: return {{"time_ms", true}};
    default: return {};
  }
}

}  // namespace harrow::results
