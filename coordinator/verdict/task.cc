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

using OutcomesByCase = std::unordered_map<std::string_view, v1::Outcome>;

OutcomesByCase IndexCases(const Attempt& attempt) {
  OutcomesByCase outcomes;
  for (const CaseOutcome& row : attempt.cases) outcomes.emplace(row.name, row.outcome);
  return outcomes;
}

bool IsAnswer(v1::Outcome outcome) { return outcome == v1::OUTCOME_PASS || IsFailure(outcome); }

// A rerun takes a failed attempt's place only if it passes or fails each case that failed. One that is lost, or that
// skips the case or leaves it out, must not hide the failure.
bool Supersedes(const Attempt& rerun, const Attempt& earlier) {
  if (!IsFailure(earlier.outcome)) return true;
  const OutcomesByCase again = IndexCases(rerun);
  return IsAnswer(rerun.outcome) && std::ranges::all_of(earlier.cases, [&](const CaseOutcome& row) {
           return !IsFailure(row.outcome) || row.name.empty() ||
                  (again.contains(row.name) && IsAnswer(again.at(row.name)));
         });
}

// Marks the cases of `decisive` on which `other` came out the opposite way.
void MarkFlaky(const Attempt& decisive, const Attempt& other, std::vector<v1::Verdict>& verdicts) {
  const OutcomesByCase outcomes = IndexCases(other);
  // A process that died as a whole failed the cases that it never reached.
  const bool has_died = outcomes.contains("") && IsFailure(outcomes.at(""));
  for (size_t i = 0; i < decisive.cases.size(); ++i) {
    const auto& [name, here] = decisive.cases[i];
    const auto there = outcomes.find(name);
    const bool failed_there = there == outcomes.end() ? has_died : IsFailure(there->second);
    const bool passed_there =
        name.empty() ? other.outcome == v1::OUTCOME_PASS : there != outcomes.end() && there->second == v1::OUTCOME_PASS;
    if (here == v1::OUTCOME_PASS ? failed_there : IsFailure(here) && passed_there) verdicts[i] = v1::VERDICT_FLAKY;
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
  Judgement judgement;
  for (size_t i = 1; i < attempts.size(); ++i) {
    if (Supersedes(attempts[i], attempts[judgement.attempt])) judgement.attempt = i;
  }
  const Attempt& decisive = attempts[judgement.attempt];
  for (const CaseOutcome& row : decisive.cases) judgement.cases.push_back(VerdictOn(row.outcome));
  for (const Attempt& other : attempts) {
    if (&other != &decisive) MarkFlaky(decisive, other, judgement.cases);
  }
  judgement.verdict = decisive.cases.empty() ? VerdictOn(decisive.outcome) : WorstOf(judgement.cases);
  return judgement;
}

}  // namespace harrow::verdict
