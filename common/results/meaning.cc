#include "common/results/meaning.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

namespace harrow::results {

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
