#include "coordinator/verdict/task.h"

#include <absl/functional/function_ref.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <unordered_map>

#include "common/model/words.h"
#include "coordinator/verdict/absence.h"
#include "coordinator/verdict/backoff.h"
#include "coordinator/verdict/signature.h"

namespace harrow::verdict {
namespace {

bool IsAnswer(v1::Outcome outcome) { return outcome == v1::OUTCOME_PASS || IsFailure(outcome); }

// An attempt's cases by name.
class CaseIndex {
 public:
  explicit CaseIndex(const Attempt& attempt) : attempt_(&attempt) {
    for (const v1::Case& row : attempt.cases) rows_.emplace(row.name(), &row);
  }

  const Attempt& attempt() const { return *attempt_; }
  // Whether its cases ran without the task's others.
  bool IsAlone() const { return attempt_->extent == Extent::kChosenCases; }

  const v1::Case* Find(std::string_view name) const {
    const auto row = rows_.find(name);
    return row == rows_.end() ? nullptr : row->second;
  }

  // A process that died as a whole failed the cases that it never reached.
  const v1::Case* FailureOf(std::string_view name) const {
    const v1::Case* row = rows_.contains(name) || IsAlone() ? Find(name) : Find("");
    return row != nullptr && IsFailure(row->outcome()) ? row : nullptr;
  }

  bool HasPassed(std::string_view name) const {
    if (name.empty()) return attempt_->outcome == v1::OUTCOME_PASS && !IsAlone();
    return rows_.contains(name) && Find(name)->outcome() == v1::OUTCOME_PASS;
  }

 private:
  const Attempt* attempt_;
  std::unordered_map<std::string_view, const v1::Case*> rows_;
};

// A rerun takes an attempt's place only if it passes or fails each case that failed, and if it stops early, each that
// passed too. One that is lost, or that skips a case or leaves it out, must not hide what is known.
bool Supersedes(const Attempt& rerun, const Attempt& earlier) {
  if (rerun.extent == Extent::kChosenCases) return false;
  if (!IsAnswer(earlier.outcome)) return true;
  const CaseIndex again(rerun);
  const auto matters = StoppedEarly(rerun.cases) ? IsAnswer : IsFailure;
  return IsAnswer(rerun.outcome) && std::ranges::all_of(earlier.cases, [&](const v1::Case& row) {
           if (!matters(row.outcome()) || row.name().empty()) return true;
           const v1::Case* repeated = again.Find(row.name());
           return repeated != nullptr && IsAnswer(repeated->outcome());
         });
}

// Weighs each case of the deciding attempt against the same case in the others.
class AttemptComparison {
 public:
  AttemptComparison(std::span<const Attempt> attempts, const Background& background) : background_(background) {
    for (size_t i = 1; i < attempts.size(); ++i) {
      if (Supersedes(attempts[i], attempts[judgement_.attempt])) judgement_.attempt = i;
    }
    decisive_ = &attempts[judgement_.attempt];
    for (const Attempt& other : attempts) {
      if (&other != decisive_) others_.emplace_back(other);
    }
    has_stopped_early_ = StoppedEarly(decisive_->cases);
    judgement_.cases.reserve(decisive_->cases.size());
    for (const v1::Case& row : decisive_->cases) {
      Assessment& assessment = judgement_.cases.emplace_back(Assess(row, background));
      if (IsFailure(row.outcome())) WeighFailure(row, assessment);
      if (row.outcome() == v1::OUTCOME_PASS && assessment.verdict != v1::VERDICT_NEW_FAILURE) {
        WeighPass(row, assessment);
      }
    }
    const auto is_unnamed = [](const v1::Case& row) { return row.name().empty(); };
    if (IsAnswer(decisive_->outcome) && std::ranges::none_of(decisive_->cases, is_unnamed)) {
      judgement_.recovery = AssessRecovery(decisive_->outcome, background);
    }
    judgement_.verdict = WorstVerdict();
  }

  const Judgement& judgement() const& { return judgement_; }
  Judgement judgement() && { return std::move(judgement_); }
  bool has_unexpected_failure() const { return has_unexpected_failure_; }
  bool has_passed_apart() const { return has_passed_apart_; }
  // Whether a new failure may come of which other cases ran in its process.
  bool is_order_in_question() const { return is_order_in_question_; }

 private:
  using Extents = std::span<const Extent>;
  static constexpr std::array kInOrder = {Extent::kWhole, Extent::kGrouped};
  static constexpr std::array kAlone = {Extent::kChosenCases};
  static constexpr std::array kApart = {Extent::kSliced, Extent::kChosenCases};
  static constexpr std::array kAny = {Extent::kWhole, Extent::kGrouped, Extent::kSliced, Extent::kChosenCases};

  void WeighFailure(const v1::Case& row, Assessment& assessment) {
    const CaseIndex* passed = OtherThatPassed(row, kInOrder);
    if (passed == nullptr && OtherThatFailed(row, kAlone) != nullptr) passed = OtherThatPassed(row, kAlone);
    if (passed != nullptr) {
      assessment = {v1::VERDICT_FLAKY, "passed on " + passed->attempt().place};
      judgement_.flaked.insert(Signature(row, background_.model));
      return;
    }
    if (assessment.verdict != v1::VERDICT_NEW_FAILURE) return;
    std::string remark = WhyNoRerun(row, background_);
    has_unexpected_failure_ |= remark.empty();
    const CaseIndex* failed = OtherThatFailed(row, kAny);
    if (failed != nullptr) remark = "also failed on " + failed->attempt().place;
    const bool is_whole = decisive_->extent == Extent::kWhole;
    const bool has_passed_apart = OtherThatPassed(row, kApart) != nullptr;
    has_passed_apart_ |= has_passed_apart;
    if (has_passed_apart && is_whole && failed != nullptr) {
      remark = "depends on order: it passes alone, and fails after the cases before it";
      judgement_.needs_its_order = true;
    } else if (has_passed_apart || decisive_->extent == Extent::kSliced || (!is_whole && failed == nullptr)) {
      remark = "not confirmed in a process that ran just its whole model";
      is_order_in_question_ = true;
      failed = nullptr;
    }
    if (failed != nullptr) judgement_.confirmed.insert(Signature(row, background_.model));
    if (!remark.empty()) assessment.note += (assessment.note.empty() ? "" : "; ") + remark;
  }

  void WeighPass(const v1::Case& row, Assessment& assessment) {
    const CaseIndex* failed = OtherThatFailed(row, kAny);
    // If the process dies every time, it is no fault of a case that it did not always get to.
    if (failed == nullptr || (has_stopped_early_ && failed->Find(row.name()) == nullptr)) return;
    if (OtherThatFailed(row, kAlone) != nullptr && OtherThatFailed(row, kInOrder) == nullptr) {
      assessment.note = "passes only after earlier cases, so its model is no longer split";
      judgement_.needs_its_order = true;
      return;
    }
    const v1::Case& failure = *failed->FailureOf(row.name());
    const char* company = failed->attempt().extent == Extent::kGrouped ? " with other models" : "";
    assessment = {v1::VERDICT_FLAKY, fmt::format("on {}{}, {}", failed->attempt().place, company, Describe(failure))};
    judgement_.flaked.insert(Signature(failure, background_.model));
  }

  const CaseIndex* OtherThatPassed(const v1::Case& row, Extents extents) const {
    return FirstOther(extents, [&](const CaseIndex& other) { return other.HasPassed(row.name()); });
  }

  const CaseIndex* OtherThatFailed(const v1::Case& row, Extents extents) const {
    return FirstOther(extents, [&](const CaseIndex& other) { return other.FailureOf(row.name()) != nullptr; });
  }

  const CaseIndex* FirstOther(Extents extents, absl::FunctionRef<bool(const CaseIndex&)> matches) const {
    const auto found = std::ranges::find_if(others_, [&](const CaseIndex& other) {
      return std::ranges::count(extents, other.attempt().extent) > 0 && matches(other);
    });
    return found == others_.end() ? nullptr : &*found;
  }

  v1::Verdict WorstVerdict() const {
    if (judgement_.cases.empty()) {
      v1::Case whole;
      whole.set_outcome(decisive_->outcome);
      return Assess(whole, background_).verdict;
    }
    v1::Verdict worst = judgement_.recovery ? judgement_.recovery->verdict : v1::VERDICT_SKIPPED;
    for (const Assessment& assessment : judgement_.cases) worst = Worse(worst, assessment.verdict);
    return worst;
  }

  const Background& background_;
  const Attempt* decisive_ = nullptr;
  std::vector<CaseIndex> others_;
  Judgement judgement_;
  bool has_stopped_early_ = false;
  bool has_unexpected_failure_ = false;
  bool has_passed_apart_ = false;
  bool is_order_in_question_ = false;
};

void AddMetrics(Assessment measured, Assessment& assessment) {
  if (measured.verdict != v1::VERDICT_OK) assessment.verdict = Worse(assessment.verdict, measured.verdict);
  if (!measured.note.empty()) assessment.note += (assessment.note.empty() ? "" : "; ") + measured.note;
  assessment.is_suspect = measured.is_suspect;
  assessment.measurements = std::move(measured.measurements);
}

bool MayRepeatTransient(std::span<const Attempt> attempts, absl::Duration try_again_for) {
  std::vector<absl::Time> asked_at;
  for (const Attempt& attempt : attempts) {
    if (attempt.asked_to_try_again_at) asked_at.push_back(*attempt.asked_to_try_again_at);
  }
  if (attempts.back().asked_to_try_again_at) return NextTry(asked_at, try_again_for).has_value();
  const auto others = std::ranges::count_if(attempts, [](const Attempt& attempt) {
    return attempt.transient && !attempt.is_lost && !attempt.is_withdrawn && !attempt.asked_to_try_again_at;
  });
  return others < kMaxTransientErrors && std::ranges::count_if(attempts, &Attempt::is_lost) < kMaxLosses &&
         std::ranges::count_if(attempts, &Attempt::is_withdrawn) < kMaxWithdrawals;
}

// Sets of cards can overlap, and then one dead card would explain every failure.
bool IsNarrowingDown(std::span<const Attempt> attempts) {
  std::optional<Names> common;
  bool has_shrunk = false;
  for (const Attempt& attempt : attempts) {
    if (!IsFailure(attempt.outcome)) continue;
    const auto is_cleared = [&](const std::string& device) { return std::ranges::count(attempt.devices, device) == 0; };
    has_shrunk = common && std::erase_if(*common, is_cleared) > 0;
    if (!common) common = attempt.devices;
  }
  return has_shrunk && common && !common->empty() && IsFailure(attempts.back().outcome);
}

int RerunsIn(std::span<const Attempt> attempts) {
  return static_cast<int>(std::ranges::count(attempts, false, &Attempt::transient)) - 1;
}

int WholeRerunsIn(std::span<const Attempt> attempts) {
  const auto first = std::ranges::find(attempts, false, &Attempt::transient);
  return static_cast<int>(std::count_if(first, attempts.end(), [&](const Attempt& attempt) {
    return &attempt != &*first && !attempt.transient && attempt.extent == Extent::kWhole;
  }));
}

}  // namespace

bool WantsRerun(std::span<const Attempt> attempts, int retries, absl::Duration try_again_for,
                const Background& background, const MetricJudgement& metrics) {
  if (attempts.back().transient) return MayRepeatTransient(attempts, try_again_for);
  const int reruns = RerunsIn(attempts);
  const AttemptComparison jury(attempts, background);
  if (metrics.wants_repeat && !metrics.turn && reruns <= retries) return true;
  // The first can bring a failure that the slices did not have, which the second then confirms.
  if (jury.is_order_in_question() && WholeRerunsIn(attempts) < 2) return true;
  if (jury.has_unexpected_failure() && IsNarrowingDown(attempts)) return true;
  return (jury.has_unexpected_failure() || jury.judgement().verdict == v1::VERDICT_MISSING) && reruns < retries;
}

Names CasesToRerun(std::span<const Attempt> attempts, int retries, const Background& background) {
  constexpr size_t kMaxChosen = 10'000;
  const AttemptComparison jury(attempts, background);
  const Judgement& judgement = jury.judgement();
  const std::vector<v1::Case>& rows = attempts[judgement.attempt].cases;
  const bool has_gaps = StoppedEarly(rows) || std::ranges::any_of(rows, IsMissing, &v1::Case::outcome);
  if (has_gaps || jury.has_passed_apart() || WholeRerunsIn(attempts) > 0 || RerunsIn(attempts) >= retries) return {};
  Names failed;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (judgement.cases[i].verdict == v1::VERDICT_NEW_FAILURE) failed.push_back(rows[i].name());
  }
  return failed.size() > kMaxChosen || failed.size() == rows.size() ? Names() : failed;
}

Judgement Judge(std::span<const Attempt> attempts, const Background& background, MetricJudgement metrics) {
  Judgement judgement = AttemptComparison(attempts, background).judgement();
  const std::vector<v1::Case>& rows = attempts[judgement.attempt].cases;
  for (size_t i = 0; i < rows.size() && !metrics.cases.empty(); ++i) {
    if (auto measured = metrics.cases.extract(rows[i].name())) {
      AddMetrics(std::move(measured.mapped()), judgement.cases[i]);
      judgement.verdict = Worse(judgement.verdict, judgement.cases[i].verdict);
    }
  }
  return judgement;
}

v1::Verdict Worse(v1::Verdict a, v1::Verdict b) {
  static constexpr std::array kWorstFirst = {v1::VERDICT_NEW_FAILURE, v1::VERDICT_SLOWER, v1::VERDICT_MISSING,
                                             v1::VERDICT_FLAKY,       v1::VERDICT_FIXED,  v1::VERDICT_KNOWN_FAILURE,
                                             v1::VERDICT_OK,          v1::VERDICT_SKIPPED};
  return std::ranges::find(kWorstFirst, a) < std::ranges::find(kWorstFirst, b) ? a : b;
}

}  // namespace harrow::verdict
