#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/verdict/metric.h"

// A task's attempts and those of its old side, as turns on a device.
namespace harrow::verdict {

struct Turn {
  // The stage whose code ran, or 0 for the task's own.
  StageId old_side = 0;
  // It had the device right after the turn before it.
  bool follows = false;
  v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED;
  std::string machine;
  std::span<const v1::Case> cases;
};

struct NextTurn {
  StageId old_side = 0;
  bool is_old = false;
  // Nothing else may have the device first.
  bool keeps_device = false;
};

// What one side's turns gave for one metric of one case.
struct Readings {
  struct Reading {
    double value = 0;
    std::string_view machine;
  };

  // Only those above 0, oldest first.
  std::vector<Reading> all;
  size_t turns = 0;
  // The turns in which the case passed, those in which its metric was 0 or less then, and those in which it failed.
  size_t passes = 0;
  size_t zeros = 0;
  size_t failures = 0;

  // There must be a reading.
  double MedianOnLastMachine() const;
  // Whether so many turns gave no value that more would be wasted.
  bool AreFutile() const { return turns - all.size() > 2 + all.size() / 2; }
};

class Turns {
 public:
  // Oldest first. They must outlive this.
  explicit Turns(std::span<const Turn> turns);

  // The cases that passed in any turn of the task's own, in order.
  const std::vector<std::string_view>& passed_cases() const { return passed_cases_; }

  Readings ReadingsOf(StageId side, std::string_view name, const std::string& metric) const;
  // One for each pair in which both sides gave a value.
  std::vector<double> Worsenings(StageId old_side, std::string_view name, const std::string& metric,
                                 const Metric& rule) const;

  // The sides go new, old, old, new, which cancels a steady drift. Absent once there have been too many turns.
  std::optional<NextTurn> Next(StageId old_side) const;

 private:
  const v1::Case* RowOf(size_t turn, std::string_view name) const;
  std::optional<double> ValueOf(size_t turn, std::string_view name, const std::string& metric) const;

  std::span<const Turn> turns_;
  std::vector<std::unordered_map<std::string_view, const v1::Case*>> rows_;
  std::vector<std::string_view> passed_cases_;
  // Where each pair has its second turn.
  std::vector<size_t> pair_ends_;
};

}  // namespace harrow::verdict
