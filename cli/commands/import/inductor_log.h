#pragma once

#include <string>
#include <vector>

#include "cli/commands/import/result_file.h"

// The tree that Intel's workflows leave: SUITE/DTYPE/inductor_SUITE_DTYPE_MODE_DEVICE_SCENARIO.csv.
namespace harrow::cli {

struct InductorLog {
  // Each with its suite, and its dtype, mode and scenario in the words of the shipped suites.
  std::vector<ResultFile> files;
  // Such as xpu. It is no axis, so a job has only one.
  std::string device;
};

// An empty `suite` stands for all. `freezes` says what the plain mode `inference` did, on which upstream disagrees.
InductorLog ReadInductorLog(const std::vector<fs::path>& paths, const std::string& suite, bool freezes);

}  // namespace harrow::cli
