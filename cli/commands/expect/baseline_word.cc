#include "cli/commands/expect/baseline_word.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "common/base/names.h"
#include "common/formats/statuses.h"
#include "common/model/words.h"

namespace harrow::cli {

std::string BaselineWord(const v1::Expectation& expectation) {
  const v1::Outcome outcome = expectation.outcome();
  const v1::Outcome read_back = results::OutcomeOfAccuracy(expectation.status());
  // Other harnesses have other words, and their word for a pass would read as a failure.
  if (!expectation.status().empty() && (read_back == outcome || (IsFailure(read_back) && IsFailure(outcome)))) {
    return expectation.status();
  }
  if (outcome == v1::OUTCOME_SKIP) return "pass_due_to_skip";
  return outcome == v1::OUTCOME_PASS || outcome == v1::OUTCOME_TIMEOUT ? Word(outcome) : "fail_to_run";
}

std::string LimitsOf(const v1::Expectation& expectation) {
  Names limits;
  for (const auto& [name, limit] : Sorted(expectation.limits())) limits.push_back(fmt::format("{}={}", name, limit));
  return absl::StrJoin(limits, " ");
}

std::string Expected(const v1::Expectation& expectation) {
  return BaselineWord(expectation) + (expectation.limits().empty() ? "" : " " + LimitsOf(expectation));
}

}  // namespace harrow::cli
