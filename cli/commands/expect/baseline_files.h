#pragma once

#include <string>
#include <vector>

#include "cli/commands/expect/scope.h"
#include "common/base/files.h"

namespace harrow::cli {

// The CSV files directly in a folder, by name. A folder without any is InvalidInput.
std::vector<fs::path> BaselineFilesIn(const fs::path& folder);

std::string ReadBaselineFile(const fs::path& path);

struct Baseline {
  fs::path path;
  // At least one, and all of one suite.
  Expectations expectations;
};

// Reads files and folders. Without `suite`, each file's name says which it is for.
// Two files that disagree about a case are InvalidInput.
std::vector<Baseline> ReadBaselines(const Names& paths, const SuiteAxes& suites, const std::string& suite,
                                    const Values& variant);

}  // namespace harrow::cli
