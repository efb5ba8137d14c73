#include "cli/commands/report/e2eshark_summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <optional>

#include "cli/commands/report/markup.h"
#include "common/formats/statuses.h"
#include "common/model/words.h"

namespace harrow::cli::report {
namespace {

struct StageGroup {
  std::string_view title;
  std::string_view last_status;
};

constexpr auto kStageGroups = std::to_array<StageGroup>({{"Setup", "setup"},
                                                         {"IREE Compilation", "compilation"},
                                                         {"Gold Inference", "native_inference"},
                                                         {"IREE Inference Invocation", "compiled_inference"},
                                                         {"Inference Comparison", "Numerics"}});

std::optional<int> StageRank(std::string_view status) {
  return results::RankOf(v1::RESULT_FORMAT_E2ESHARK_JSON, status);
}

// The outcome decides, because a process can write PASS and then crash.
std::string ExitStatus(const v1::Result& result) {
  if (result.outcome() == v1::OUTCOME_PASS) return "PASS";
  const bool names_a_failure = !result.status().empty() && StageRank(result.status()) != StageRank("PASS");
  return result.outcome() == v1::OUTCOME_FAIL && names_a_failure ? result.status() : Word(result.outcome());
}

// Null for a status that is not a stage's.
const StageGroup* StageGroupOf(std::string_view status) {
  const std::optional<int> rank = StageRank(status);
  const auto* const group =
      std::ranges::find_if(kStageGroups, [&](const StageGroup& g) { return rank && rank <= StageRank(g.last_status); });
  return group == kStageGroups.end() ? nullptr : group;
}

// Divided first, as upstream does: 23 of 80 is 28.7%.
std::string Share(size_t part, size_t whole) {
  return fmt::format("{:.1f}%", whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole) * 100);
}

nlohmann::json TimeOf(const v1::Result& result) {
  return result.metrics().contains("time_ms") ? nlohmann::json(result.metrics().at("time_ms")) : nlohmann::json();
}

std::string StageTables(const Models& models, size_t unfinished) {
  std::map<const StageGroup*, size_t> failures;
  std::map<std::string, size_t> stageless;
  if (unfinished > 0) stageless["not finished"] = unfinished;
  for (const v1::Result* result : models) {
    if (result->outcome() == v1::OUTCOME_PASS) continue;
    const StageGroup* const group = StageGroupOf(ExitStatus(*result));
    ++(group == nullptr ? stageless[Word(result->outcome())] : failures[group]);
  }
  const size_t total = models.size() + unfinished;
  std::string passing = fmt::format(
      "## Passing Summary\n\n**TOTAL TESTS = {}**\n|Stage|# Passing|% of Total|% of Attempted|\n|--|--|--|--|\n",
      total);
  std::string failing =
      fmt::format("## Fail Summary\n\n**TOTAL TESTS = {}**\n|Stage|# Failed at Stage|% of Total|\n|--|--|--|\n", total);
  // Nothing shows that a model without a stage got through any.
  size_t left = total;
  for (const auto& [word, count] : stageless) left -= count;
  size_t attempted = total;
  for (const StageGroup& group : kStageGroups) {
    const size_t failed = failures[&group];
    left -= failed;
    passing += TableRow({fmt::format("{}{}", group.title, &group == &kStageGroups.back() ? " (PASS)" : ""),
                         std::to_string(left), Share(left, total), Share(left, attempted)});
    failing += TableRow({std::string(group.title), std::to_string(failed), Share(failed, total)});
    attempted = left;
  }
  for (const auto& [word, count] : stageless) {
    failing += TableRow({fmt::format("No stage ({})", word), std::to_string(count), Share(count, total)});
  }
  if (!stageless.empty()) {
    failing += "\nModels with no stage count in the total, and as passing none of the stages.\n\n";
  }
  return passing + failing;
}

}  // namespace

std::string StageSummary(const Models& models, size_t unfinished, const std::string& details) {
  std::string text = StageTables(models, unfinished) + "## Test Run Detail\n" + details +
                     "\n| Test | Exit Status | Mean Benchmark Time (ms) | Notes |\n|--|--|--|--|\n";
  for (const v1::Result* result : models) {
    const nlohmann::json time = TimeOf(*result);
    const bool is_flaky = result->verdict() == v1::VERDICT_FLAKY;
    text += TableRow({Prose(result->model(), 4000), Prose(ExitStatus(*result)), time.is_null() ? "None" : time.dump(),
                      is_flaky ? "flaky" : Code(result->message())});
  }
  return text;
}

std::string StatusJson(const Models& models) {
  nlohmann::json statuses = nlohmann::json::object();
  for (const v1::Result* result : models) {
    nlohmann::json& entry = statuses[result->model()];
    entry["exit_status"] = ExitStatus(*result);
    entry["time_ms"] = TimeOf(*result);
    if (result->outcome() != v1::OUTCOME_PASS && !result->message().empty()) entry["error"] = result->message();
  }
  return statuses.dump(4) + '\n';
}

}  // namespace harrow::cli::report
