#include "coordinator/verdict/task.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <unordered_map>

#include "common/words.h"

namespace harrow::verdict {
namespace {

bool IsMissing(v1::Outcome outcome) { return outcome == v1::OUTCOME_ERROR || outcome == v1::OUTCOME_NOT_RUN; }

v1::Verdict VerdictOn(v1::Outcome outcome) {
  if (IsFailure(outcome)) return v1::VERDICT_NEW_FAILURE;
  if (IsMissing(outcome)) return v1::VERDICT_MISSING;
  return outcome == v1::OUTCOME_SKIP ? v1::VERDICT_SKIPPED : v1::VERDICT_OK;
}

v1::Verdict WorstOf(const std::vector<v1::Verdict>& verdicts) {
  static constexpr std::array kWorstFirst = {v1::VERDICT_NEW_FAILURE, v1::VERDICT_MISSING, v1::VERDICT_FLAKY,
                                             v1::VERDICT_OK};
  const auto* const worst = std::ranges::find_first_of(kWorstFirst, verdicts);
  return worst == kWorstFirst.end() ? v1::VERDICT_SKIPPED : *worst;
}

// The latest attempt that says something about the model. A rerun that is lost, or that only skips, must not hide
// the failure before it.
size_t DecisiveAttempt(std::span<const Attempt> attempts) {
  for (size_t i = attempts.size(); i-- > 0;) {
    if (IsFailure(attempts[i].outcome) || attempts[i].outcome == v1::OUTCOME_PASS) return i;
  }
  return attempts.size() - 1;
}

// Marks the cases of `decisive` on which `other` came out the opposite way.
void MarkFlaky(const Attempt& decisive, const Attempt& other, std::vector<v1::Verdict>& verdicts) {
  std::unordered_map<std::string_view, v1::Outcome> outcomes;
  for (const CaseOutcome& row : other.cases) outcomes.emplace(row.name, row.outcome);
  // A process that died as a whole failed the cases that it never reached.
  const auto whole = outcomes.find("");
  const v1::Outcome unreached =
      whole != outcomes.end() && IsFailure(whole->second) ? whole->second : v1::OUTCOME_NOT_RUN;
  for (size_t i = 0; i < decisive.cases.size(); ++i) {
    const auto found = outcomes.find(decisive.cases[i].name);
    const v1::Outcome here = decisive.cases[i].outcome;
    const v1::Outcome there = found == outcomes.end() ? unreached : found->second;
    if ((here == v1::OUTCOME_PASS && IsFailure(there)) || (IsFailure(here) && there == v1::OUTCOME_PASS)) {
      verdicts[i] = v1::VERDICT_FLAKY;
    }
  }
}

}  // namespace

bool WantsRerun(std::span<const Attempt> attempts, int retries) {
  const auto transient = std::ranges::count_if(attempts, &Attempt::transient);
  const Attempt& last = attempts.back();
  if (last.transient) return transient < kMaxTransientErrors;
  return (IsFailure(last.outcome) || last.outcome == v1::OUTCOME_ERROR) && std::ssize(attempts) - transient <= retries;
}

Judgement Judge(std::span<const Attempt> attempts) {
  Judgement judgement = {.attempt = DecisiveAttempt(attempts)};
  const Attempt& decisive = attempts[judgement.attempt];
  for (const CaseOutcome& row : decisive.cases) judgement.cases.push_back(VerdictOn(row.outcome));
  for (const Attempt& earlier : attempts.first(judgement.attempt)) MarkFlaky(decisive, earlier, judgement.cases);
  judgement.verdict = decisive.cases.empty() ? VerdictOn(decisive.outcome) : WorstOf(judgement.cases);
  return judgement;
}

}  // namespace harrow::verdict
