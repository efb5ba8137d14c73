#include "common/formats/statuses.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

namespace harrow::results {
namespace {

std::optional<int> E2esharkRank(std::string word) {
  static constexpr auto kStages = std::to_array<std::string_view>(
      {"setup", "import_model", "preprocessing", "compilation", "construct_inputs", "native_inference",
       "compiled_inference", "postprocessing", "results_summary", "numerics", "pass"});
  std::ranges::replace(word, '-', '_');
  const auto* const stage = std::ranges::find(kStages, word);
  return stage == kStages.end() ? std::nullopt : std::optional(static_cast<int>(stage - kStages.begin()));
}

// The harness loads the model, runs it eagerly twice, compiles and runs it, and compares.
std::optional<int> DynamoRank(const std::string& word) {
  static const std::map<std::string, int> kRanks = {{"model_fail_to_load", 0},
                                                    {"eager_fail_to_run", 0},
                                                    {"eager_1st_run_fail", 1},
                                                    {"eager_1st_run_oom", 1},
                                                    {"eager_2nd_run_fail", 2},
                                                    {"eager_2nd_run_oom", 2},
                                                    {"eager_two_runs_differ", 3},
                                                    {"fail_to_run", 4},
                                                    {"oom", 4},
                                                    {"fail_accuracy", 5},
                                                    {"pass", 6}};
  const auto rank = kRanks.find(word);
  return rank == kRanks.end() ? std::nullopt : std::optional(rank->second);
}

}  // namespace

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

bool MayMeanPass(std::string_view status) {
  const std::string word = absl::AsciiStrToLower(std::string(status));
  return word == "passed" || word == "ok" || !std::ranges::all_of(word, absl::ascii_isascii);
}

bool IsLimitedCounter(std::string_view column) { return column == "graph_breaks" || column == "fallbacks_to_eager"; }

bool HasNamedCases(v1::ResultFormat format) {
  return format == v1::RESULT_FORMAT_HARROW_JSONL || format == v1::RESULT_FORMAT_JUNIT_XML;
}

std::optional<int> RankOf(v1::ResultFormat format, std::string_view status) {
  const std::string word = absl::AsciiStrToLower(std::string(status));
  if (format == v1::RESULT_FORMAT_E2ESHARK_JSON) return E2esharkRank(word);
  // Suites of their own, such as torch-zoo, borrow dynamo's words.
  return format == v1::RESULT_FORMAT_DYNAMO_CSV || format == v1::RESULT_FORMAT_HARROW_JSONL ? DynamoRank(word)
                                                                                            : std::nullopt;
}

std::map<std::string, bool> UsualMetrics(v1::ResultFormat format) {
  switch (format) {
    case v1::RESULT_FORMAT_DYNAMO_CSV: return {{"speedup", false}, {"abs_latency", true}};
    case v1::RESULT_FORMAT_E2ESHARK_JSON: return {{"time_ms", true}};
    default: return {};
  }
}

}  // namespace harrow::results
