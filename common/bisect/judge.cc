#include "common/bisect/judge.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/base/text.h"
#include "common/model/words.h"

namespace harrow::bisect {
namespace {

// Measurements that are closer than this would be bisected by their noise.
constexpr double kMinChange = 0.05;
constexpr double kMinPairedChange = 0.03;

// Such as graph_breaks: it has no noise, so 40 and 41 differ.
bool IsCount(double value) { return value == std::floor(value) && std::abs(value) < 100; }

// A paired trial judges only the one metric.
bool HasPairs(const Trial& trial) {
  return trial.is_paired && !trial.result.measurements().empty() && trial.result.measurements(0).has_pairs();
}

}  // namespace

bool Target::IsPaired() const {
  const auto value = original.metrics().find(metric);
  return value != original.metrics().end() && value->second > 0 && !IsCount(value->second);
}

std::optional<std::string> RegressedMetric(const v1::Result& result) {
  const auto slower = std::ranges::find(result.measurements(), v1::FINDING_SLOWER, &v1::Measurement::finding);
  if (slower != result.measurements().end() && result.metrics().contains(slower->metric())) return slower->metric();
  const Names all = KeysOf(Sorted(result.metrics()));
  const std::vector<std::string_view> words = Split(result.note(), ' ');
  Names blamed;
  std::ranges::copy_if(all, std::back_inserter(blamed),
                       [&](const std::string& name) { return all.size() == 1 || std::ranges::count(words, name) > 0; });
  return blamed.size() == 1 ? std::optional(blamed.front()) : std::nullopt;
}

v1::Result ResultAmong(const std::vector<v1::Result>& rows, const v1::Result& original) {
  const auto same = std::ranges::find(rows, original.case_(), &v1::Result::case_);
  if (same != rows.end()) return *same;
  // A process that died or never started answers for the cases that it did not reach.
  const auto whole = std::ranges::find(rows, "", &v1::Result::case_);
  if (whole != rows.end() && whole->outcome() != v1::OUTCOME_PASS) return *whole;

  // A model with named cases has a row of its own only if its process goes wrong.
  const bool has_passed = original.case_().empty() && !rows.empty();
  v1::Result absent;
  absent.set_outcome(has_passed ? v1::OUTCOME_PASS : v1::OUTCOME_SKIP);
  if (!has_passed) absent.set_message("the case is not among the results");
  return absent;
}

Judge::Judge(const Target& target, const std::vector<Trial>& trials)
    : target_(target),
      trials_(trials),
      // If no value fails as the original did, then some other failure is all there is to look for.
      requires_original_failure_(
          !target.counts_any_failure &&
          std::ranges::any_of(trials, [&](const Trial& trial) { return IsOriginalFailure(trial); })),
      threshold_(Midpoint()) {}

Reading Judge::Read(const Trial& trial) const {
  if (!target_.metric.empty()) {
    const std::optional<double> measured = MetricOf(trial);
    if (!measured) return Reading::kUnusable;
    const bool is_bad = threshold_ && (target_.lower_is_better ? *measured > *threshold_ : *measured < *threshold_);
    return is_bad ? Reading::kBad : Reading::kGood;
  }
  if (trial.result.verdict() == v1::VERDICT_FLAKY) {
    return target_.original.verdict() == v1::VERDICT_FLAKY ? Reading::kBad : Reading::kMixed;
  }
  if (trial.result.outcome() == v1::OUTCOME_PASS) return Reading::kGood;
  return IsFailure(trial.result.outcome()) && !FailsOtherwise(trial) ? Reading::kBad : Reading::kUnusable;
}

std::vector<std::vector<Reading>> Judge::Readings() const {
  std::vector<std::vector<Reading>> readings(target_.values.size());
  for (const Trial& trial : trials_) readings[trial.value].push_back(Read(trial));
  return readings;
}

bool Judge::FailsOtherwise(const Trial& trial) const {
  return target_.metric.empty() && requires_original_failure_ && IsFailure(trial.result.outcome()) &&
         trial.result.verdict() != v1::VERDICT_FLAKY && !IsOriginalFailure(trial);
}

std::optional<double> Judge::MetricOf(const Trial& trial) const {
  if (HasPairs(trial)) {
    const double value =
        target_.original.metrics().at(target_.metric) * (1 + trial.result.measurements(0).pairs().change());
    // Or the logarithms would turn 100 into 99.99999999999997.
    return std::stod(fmt::format("{:.9g}", value));
  }
  const auto found = trial.result.metrics().find(target_.metric);
  return found == trial.result.metrics().end() ? std::nullopt : std::optional(found->second);
}

std::optional<double> Judge::MetricAt(size_t value) const {
  std::vector<double> all;
  for (const Trial& trial : trials_) {
    const std::optional<double> measured = trial.value == value ? MetricOf(trial) : std::nullopt;
    if (measured) all.push_back(*measured);
  }
  if (all.empty()) return std::nullopt;
  std::ranges::sort(all);
  return std::midpoint(all[(all.size() - 1) / 2], all[all.size() / 2]);
}

bool Judge::IsOriginalFailure(const Trial& trial) const {
  const v1::Result& original = target_.original;
  const v1::Result& result = trial.result;
  if (!IsFailure(original.outcome()) || result.outcome() != original.outcome()) return false;
  // A message that quotes the value has another signature at every value.
  const std::string& value = target_.values[trial.value];
  const bool quotes_value = value.size() > 2 && absl::StrContains(result.message(), value);
  return quotes_value ? result.status() == original.status() : result.signature() == original.signature();
}

std::optional<double> Judge::Midpoint() const {
  Positions measured;
  for (const Trial& trial : trials_) {
    if (MetricOf(trial)) measured.push_back(trial.value);
  }
  if (measured.empty()) return std::nullopt;
  const double first = MetricAt(std::ranges::min(measured)).value_or(0);
  const double last = MetricAt(std::ranges::max(measured)).value_or(0);
  const double min_change = std::ranges::any_of(trials_, HasPairs) ? kMinPairedChange : kMinChange;
  const double noise = IsCount(first) && IsCount(last) ? 0 : min_change * std::min(std::abs(first), std::abs(last));
  return std::abs(first - last) > noise ? std::optional(std::midpoint(first, last)) : std::nullopt;
}

}  // namespace harrow::bisect
