#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/commands/report/report.h"

// A report's job against its baselines.
namespace harrow::cli::report {

struct Comparison {
  // Usually one, but each run may have its own. Empty if there is nothing to compare with.
  std::vector<uint64_t> baselines;
  // The worst kinds first.
  std::vector<v1::Change> changes;
  std::vector<v1::Geomean> geomeans;

  // "job 4", or "jobs 4, 7".
  std::string BaselineNames() const;
};

// Against the job `baseline` or, if that is empty, each run against its own.
Comparison Compare(Client& client, const Report& report, const std::string& baseline);

// One side of a change, in a word or a number. Empty if that job lacks the case.
std::string Before(const v1::Change& change);
std::string After(const v1::Change& change);

// "better", "worse" or "same".
std::string Direction(const v1::Geomean& geomean);

}  // namespace harrow::cli::report
