#include "coordinator/verdict/turns.h"

#include <algorithm>
#include <unordered_set>

#include "common/model/words.h"
#include "coordinator/verdict/sequential_test.h"

namespace harrow::verdict {
namespace {

// Then others may have the device.
constexpr size_t kPairsInARow = 4;
// For turns that make no pair, as on a host that keeps going away.
constexpr size_t kMaxTurns = 4 * kMaxPairs;

}  // namespace

double Readings::MedianOnLastMachine() const {
  std::vector<double> values;
  for (const Reading& reading : all) {
    if (reading.machine == all.back().machine) values.push_back(reading.value);
  }
  return Median(values);
}

Turns::Turns(std::span<const Turn> turns) : turns_(turns), rows_(turns.size()) {
  std::unordered_set<std::string_view> seen;
  for (size_t i = 0; i < turns.size(); ++i) {
    for (const v1::Case& row : turns[i].cases) {
      rows_[i].emplace(row.name(), &row);
      const bool is_own_pass = turns[i].old_side == 0 && row.outcome() == v1::OUTCOME_PASS;
      if (is_own_pass && seen.insert(row.name()).second) passed_cases_.push_back(row.name());
    }
    const bool has_free_partner = i > 0 && turns[i].follows && (pair_ends_.empty() || pair_ends_.back() != i - 1);
    if (has_free_partner && (turns[i].old_side == 0) != (turns[i - 1].old_side == 0)) pair_ends_.push_back(i);
  }
}

Readings Turns::ReadingsOf(StageId side, std::string_view name, const std::string& metric) const {
  Readings readings;
  for (size_t i = 0; i < turns_.size(); ++i) {
    if (turns_[i].old_side != side) continue;
    ++readings.turns;
    const v1::Case* row = RowOf(i, name);
    if (IsFailure(row == nullptr ? turns_[i].outcome : row->outcome())) {
      ++readings.failures;
    } else if (const std::optional<double> value = ValueOf(i, name, metric)) {
      ++readings.passes;
      readings.all.push_back({*value, turns_[i].machine});
    } else if (row != nullptr && row->outcome() == v1::OUTCOME_PASS) {
      ++readings.passes;
      readings.zeros += row->metrics().count(metric);
    } else if (side != 0 && !IsMissing(turns_[i].outcome)) {
      // The old side has no such case, or skips it.
      ++readings.passes;
    }
  }
  return readings;
}

std::vector<double> Turns::Worsenings(StageId old_side, std::string_view name, const std::string& metric,
                                      const Metric& rule) const {
  std::vector<double> worsenings;
  for (const size_t end : pair_ends_) {
    const size_t own = turns_[end].old_side == 0 ? end : end - 1;
    const size_t old = own == end ? end - 1 : end;
    const std::optional<double> before = ValueOf(old, name, metric);
    const std::optional<double> after = ValueOf(own, name, metric);
    if (turns_[old].old_side == old_side && before && after) worsenings.push_back(rule.Worsening(*before, *after));
  }
  return worsenings;
}

std::optional<NextTurn> Turns::Next(StageId old_side) const {
  if (turns_.size() >= kMaxTurns) return std::nullopt;
  const bool was_old = turns_.back().old_side == old_side;
  const bool is_half = pair_ends_.empty() || pair_ends_.back() != turns_.size() - 1;
  if (is_half) return NextTurn{old_side, !was_old, true};
  return NextTurn{old_side, was_old, pair_ends_.size() % kPairsInARow != 0};
}

const v1::Case* Turns::RowOf(size_t turn, std::string_view name) const {
  const auto row = rows_[turn].find(name);
  return row == rows_[turn].end() ? nullptr : row->second;
}

std::optional<double> Turns::ValueOf(size_t turn, std::string_view name, const std::string& metric) const {
  const v1::Case* row = RowOf(turn, name);
  if (row == nullptr || row->outcome() != v1::OUTCOME_PASS) return std::nullopt;
  const auto value = row->metrics().find(metric);
  return value != row->metrics().end() && value->second > 0 ? std::optional(value->second) : std::nullopt;
}

}  // namespace harrow::verdict
