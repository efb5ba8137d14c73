#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/commands/report/report.h"

// Pass rates and geomeans.
namespace harrow::cli::report {

// Cases by outcome and by verdict. A task that has reported no cases counts as one.
struct Totals {
  size_t passed = 0;
  size_t failed = 0;
  size_t skipped = 0;
  // Errors, and what did not run or has not finished.
  size_t missing = 0;
  std::map<v1::Verdict, size_t> verdicts;

  void Add(const Group& group);

  size_t Planned() const { return passed + failed + skipped + missing; }
  size_t With(v1::Verdict verdict) const { return verdicts.contains(verdict) ? verdicts.at(verdict) : 0; }
  // From 0 to 1. Unless all passed it is at most 99.9%, so that it never rounds to 100%.
  double PassRate() const;
};

Totals TotalsOf(const Group& group);
Totals TotalsOf(const Report& report);

// Of one metric, over the cases that passed and have it above 0. No value is clipped.
struct Geomean {
  double sum_of_logs = 0;
  Names covered;
  Names left_out;

  void Add(const Group& group, const std::string& metric);

  // Only if it covers something.
  double Value() const;
};

// The metrics that the group's suite judges and some result has, by name.
Names JudgedMetrics(const Group& group);

}  // namespace harrow::cli::report
