#include "coordinator/bisection/evidence.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/base/text.h"
#include "coordinator/bisection/findings.h"

namespace harrow::bisection {
namespace {

using bisect::Reading;

bisect::Target TargetAmong(const plan::Range& range, const plan::Search& search) {
  bisect::Target target = TargetOf(search, search.shown().example());
  const int last = search.has_last() ? static_cast<int>(search.last()) : range.commits_size() - 1;
  for (auto i = static_cast<int>(search.first()); i <= last; ++i) target.values.push_back(range.commits(i).id());
  return target;
}

std::vector<bisect::Trial> TrialsAmong(const bisect::Target& target, const plan::Search& search) {
  std::vector<bisect::Trial> trials;
  for (const plan::Trial& trial : search.trials()) {
    if (trial.commit() < search.first() || trial.commit() - search.first() >= target.values.size()) continue;
    trials.push_back({.value = trial.commit() - search.first(),
                      .job = static_cast<uint64_t>(trial.job()),
                      .is_paired = target.IsPaired(),
                      .result = trial.results(0)});
  }
  return trials;
}

int CountWavers(const std::vector<std::vector<Reading>>& readings) {
  int wavers = 0;
  for (const std::vector<Reading>& of_commit : readings) {
    const auto count = [&](Reading reading) { return static_cast<int>(std::ranges::count(of_commit, reading)); };
    wavers += count(Reading::kMixed) + std::min(count(Reading::kGood), count(Reading::kBad));
  }
  return wavers;
}

// Nobody looks over these searches' shoulders, and repeats need no build. Pairs have repeats of their own.
int RepeatsFor(const bisect::Target& target, int wavers) {
  if (wavers > 0) return 4;
  return target.metric.empty() ? 2 : 1;
}

}  // namespace

bisect::Target TargetOf(const plan::Search& search, const v1::Result& original) {
  return {.original = original, .metric = search.shown().metric(), .lower_is_better = search.lower_is_better()};
}

std::optional<size_t> RevertOf(const plan::Range& range, size_t position, size_t last) {
  // Subjects are shortened.
  constexpr size_t kComparedBytes = 80;
  const std::string start = "Revert \"" + range.commits(static_cast<int>(position)).subject().substr(0, kComparedBytes);
  for (; last > position; --last) {
    if (range.commits(static_cast<int>(last)).subject().starts_with(start)) return last;
  }
  return std::nullopt;
}

bool IsConfirmed(const plan::Range& range, const plan::Search& search, int other) {
  bisect::Target target = TargetOf(search, search.others(other));
  std::vector<bisect::Trial> trials;
  for (const plan::Trial& check : search.checks()) {
    target.values.push_back(range.commits(static_cast<int>(check.commit())).id());
    trials.push_back({.value = trials.size(), .is_paired = target.IsPaired(), .result = check.results(other)});
  }
  const bisect::Judge judge(target, trials);
  return judge.Read(trials.front()) == Reading::kGood && judge.Read(trials.back()) == Reading::kBad;
}

Evidence::Evidence(const plan::Range& range, const plan::Search& search)
    : first_(search.first()),
      target_(TargetAmong(range, search)),
      trials_(TrialsAmong(target_, search)),
      judge_(target_, trials_),
      readings_(judge_.Readings()),
      wavers_(CountWavers(readings_)),
      search_(readings_, RepeatsFor(target_, wavers_)) {}

bisect::Positions Evidence::Suspects() const {
  return search_.conclusion().is_reversed ? bisect::Positions() : InRange(search_.conclusion().suspects);
}

bool Evidence::HasCulprit() const { return !IsFlaky() && Suspects().size() == 1 && !Plateau(); }

std::optional<size_t> Evidence::Plateau() const {
  constexpr double kLeastStep = 0.02;
  if (!target_.IsPaired()) return std::nullopt;
  const auto wavering =
      std::ranges::find_if(readings_, [](const auto& of_commit) { return CountWavers({of_commit}) > 0; });
  if (IsFlaky()) return first_ + (wavering - readings_.begin());
  const bisect::Positions suspects = Suspects();
  const bool is_flat = suspects.size() == 1 && std::abs(Change(suspects.front() - 1, suspects.front())) < kLeastStep;
  return is_flat ? std::optional(suspects.front()) : std::nullopt;
}

bool Evidence::WasTriedAt(size_t commit) const { return !readings_.at(commit - first_).empty(); }

bool Evidence::WasGoodAt(size_t commit) const {
  return std::ranges::count(readings_.at(commit - first_), Reading::kGood) > 0;
}

double Evidence::Change(size_t from, size_t to) const {
  const std::optional<double> before = judge_.MetricAt(from - first_);
  const std::optional<double> after = judge_.MetricAt(to - first_);
  return before && after && *before > 0 ? *after / *before - 1 : 0;
}

std::string Evidence::Progress() const {
  const bisect::Positions suspects = Suspects();
  if (suspects.empty()) return fmt::format("not yet narrowed down from {}..{}", Name(first_), Name(last()));
  if (suspects.size() == 1) return fmt::format("probably commit {}", Name(suspects.front()));
  return fmt::format("one of the {} commits of {}..{}", suspects.size(), Name(suspects.front() - 1),
                     Name(suspects.back()));
}

std::string Evidence::WhyNoCulprit() const {
  using enum bisect::Search::State;
  const bisect::Search::Conclusion& conclusion = search_.conclusion();
  if (IsFlaky() || conclusion.is_reversed) return "it comes and goes, whatever the commit";
  if (conclusion.state == kNoAnswer) return fmt::format("no trial gave an answer; see job {}", trials_.front().job);
  if (conclusion.state == kAllBad) return fmt::format("it now fails at {} too", Name(first_));
  if (conclusion.state == kAllGood) {
    return target_.metric.empty() ? "it passed when it was tried again" : target_.metric + " is the same at both ends";
  }
  if (conclusion.suspects.size() == 1) return target_.metric + " has got worse little by little";
  const auto silent = std::ranges::find(trials_, conclusion.suspects.front(), &bisect::Trial::value);
  return fmt::format("it is {}, and only the last of them could be tested; see job {}", Progress(), silent->job);
}

bisect::Positions Evidence::InRange(bisect::Positions positions) const {
  for (size_t& position : positions) position += first_;
  return positions;
}

std::string Evidence::Name(size_t commit) const { return ShortCommit(target_.values.at(commit - first_)); }

}  // namespace harrow::bisection
