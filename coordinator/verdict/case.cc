#include "coordinator/verdict/case.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "common/formats/statuses.h"
#include "common/model/words.h"
#include "coordinator/verdict/change.h"
#include "coordinator/verdict/signature.h"

namespace harrow::verdict {
namespace {

constexpr int kConfirmationsToSettle = 5;

template <typename Row>
std::string WordOf(const Row& row) {
  return StatusWord(row.outcome(), row.status());
}

const v1::Case* CaseIn(const PastResult& past, const std::string& name) {
  const auto found = past.cases.find(name);
  return found == past.cases.end() ? nullptr : &found->second;
}

bool RepeatsLastResult(const v1::Case& row, const Background& background) {
  const v1::Case* last = CaseIn(background.last, row.name());
  return last != nullptr && last->outcome() == row.outcome() &&
         Signature(*last, background.model) == Signature(row, background.model);
}

std::string Because(std::string note, const v1::Expectation& expectation) {
  return expectation.reason().empty() ? std::move(note) : note + ": " + expectation.reason();
}

Assessment ChangedFrom(const std::string& known) {
  return {.verdict = v1::VERDICT_KNOWN_FAILURE, .note = "status changed from " + known, .status_changed = true};
}

bool NamesStatus(const v1::Expectation& expected) {
  return !expected.status().empty() && expected.status() != Word(expected.outcome());
}

// An expectation excuses the failure that it names, and one at a later stage.
Assessment FailureAgainst(const v1::Expectation& expected, const v1::Case& row, v1::ResultFormat format) {
  const bool is_named =
      row.outcome() == expected.outcome() && (row.outcome() != v1::OUTCOME_FAIL || !NamesStatus(expected) ||
                                              absl::EqualsIgnoreCase(expected.status(), row.status()));
  if (is_named) return {v1::VERDICT_KNOWN_FAILURE, Because("expected", expected)};
  v1::Case known;
  known.set_outcome(expected.outcome());
  known.set_status(expected.status());
  if (ChangeBetween(&known, &row, format) == v1::CHANGE_KIND_PROGRESSION) {
    return ChangedFrom(Because(WordOf(expected), expected));
  }
  return {v1::VERDICT_NEW_FAILURE, Because(fmt::format("only {} is expected", WordOf(expected)), expected)};
}

Assessment FailureAgainst(const PastResult& baseline, const v1::Case& row, v1::ResultFormat format) {
  const v1::Case* before = CaseIn(baseline, row.name());
  const v1::ChangeKind change = ChangeBetween(before, &row, format);
  if (before == nullptr || change == v1::CHANGE_KIND_ADDED) {
    const bool ran_to_its_end = before == nullptr && row.name().empty() && baseline.has_task;
    return {v1::VERDICT_NEW_FAILURE,
            fmt::format("{} in baseline job {}", ran_to_its_end ? "ran to its end" : "has no result", baseline.job),
            true};
  }
  const std::string then = fmt::format("{} in baseline job {}", WordOf(*before), baseline.job);
  if (change == v1::CHANGE_KIND_REGRESSION) return {v1::VERDICT_NEW_FAILURE, "was " + then, true};
  return change == v1::CHANGE_KIND_UNSPECIFIED ? Assessment{v1::VERDICT_KNOWN_FAILURE, "also " + then}
                                               : ChangedFrom(then);
}

Assessment AssessFailure(const v1::Case& row, const Background& background) {
  Assessment assessment = {v1::VERDICT_NEW_FAILURE};
  const v1::Expectation* expected = background.expected.For(row.name());
  if (expected != nullptr && IsFailure(expected->outcome())) {
    assessment = FailureAgainst(*expected, row, background.format);
  }
  const bool asks_baseline = assessment.verdict == v1::VERDICT_NEW_FAILURE && background.baseline;
  return asks_baseline ? FailureAgainst(*background.baseline, row, background.format) : assessment;
}

std::optional<Assessment> FixedSinceBaseline(const std::string& name, const Background& background) {
  if (!background.baseline) return std::nullopt;
  const v1::Case* before = CaseIn(*background.baseline, name);
  if (before == nullptr || !IsFailure(before->outcome())) return std::nullopt;
  return {{v1::VERDICT_FIXED, fmt::format("was {} in baseline job {}", WordOf(*before), background.baseline->job)}};
}

Assessment FixedDespite(const v1::Expectation& expected) {
  return {v1::VERDICT_FIXED, Because("expected " + WordOf(expected), expected)};
}

std::optional<Assessment> AgainstLimits(const v1::Case& row, const v1::Expectation& expected,
                                        const Background& background) {
  Names broken;
  Names bettered;
  for (const auto& [name, limit] : Sorted(expected.limits())) {
    const auto value = row.metrics().find(name);
    if (value == row.metrics().end() || value->second == limit) continue;
    const bool is_floor = background.metrics.contains(name) && !background.metrics.at(name).lower_is_better;
    (is_floor == (value->second < limit) ? broken : bettered)
        .push_back(fmt::format("{} is {:.10g}, expected {:.10g}", name, value->second, limit));
  }
  // All are named, since accepting the case moves them all.
  if (!broken.empty()) return {{v1::VERDICT_NEW_FAILURE, Because(absl::StrJoin(broken, "; "), expected), true}};
  if (!bettered.empty()) return {{v1::VERDICT_FIXED, Because(absl::StrJoin(bettered, "; "), expected)}};
  return std::nullopt;
}

Assessment AssessPass(const v1::Case& row, const Background& background) {
  if (const v1::Expectation* expected = background.expected.For(row.name())) {
    // A count from a run that failed says nothing about one that passes, and `*` nothing about any one case.
    if (!IsFailure(expected->outcome())) {
      if (const std::optional<Assessment> assessment = AgainstLimits(row, *expected, background)) return *assessment;
    } else if (expected->case_() == row.name() || row.name().empty()) {
      return FixedDespite(*expected);
    }
  }
  return FixedSinceBaseline(row.name(), background).value_or(Assessment{v1::VERDICT_OK});
}

}  // namespace

Assessment Assess(const v1::Case& row, const Background& background) {
  if (IsMissing(row.outcome())) return {v1::VERDICT_MISSING};
  if (row.outcome() == v1::OUTCOME_SKIP) return {v1::VERDICT_SKIPPED};
  if (row.outcome() != v1::OUTCOME_PASS) return AssessFailure(row, background);
  Assessment assessment = AssessPass(row, background);
  if (row.status() != results::kPassedOnRerun || assessment.verdict == v1::VERDICT_NEW_FAILURE) return assessment;
  return {v1::VERDICT_FLAKY, "passed only when the harness ran it again"};
}

std::optional<Assessment> AssessRecovery(v1::Outcome outcome, const Background& background) {
  const v1::Expectation* expected = background.expected.For("");
  if (expected != nullptr && expected->case_().empty() && IsFailure(expected->outcome())) {
    // A plain `fail` may have been meant for its cases.
    const bool is_plain = expected->outcome() == v1::OUTCOME_FAIL && !NamesStatus(*expected);
    if (!is_plain || outcome == v1::OUTCOME_PASS) return FixedDespite(*expected);
  }
  return FixedSinceBaseline("", background);
}

std::string WhyNoRerun(const v1::Case& row, const Background& background) {
  if (RepeatsLastResult(row, background)) return fmt::format("failed the same way in job {}", background.last.job);
  const bool is_settled = background.settled.contains(Signature(row, background.model));
  return is_settled ? "not rerun: others have confirmed this cause" : "";
}

bool IsSettled(int confirmed, int flaked) { return confirmed >= kConfirmationsToSettle * (1 + flaked); }

}  // namespace harrow::verdict
