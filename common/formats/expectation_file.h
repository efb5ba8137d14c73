#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/model/suite_file.h"

// Upstream's baseline files: torch-xpu-ops' (a column for each dtype) and PyTorch's (`accuracy` and counters).
namespace harrow {

// Upstream has a file for each mode and a column for each dtype.
inline constexpr const char* kModeAxis = "mode";
inline constexpr const char* kDtypeAxis = "dtype";

// Whether a name such as `inductor_timm_training.csv` names the suite.
bool NamesSuite(const std::string& file_name, const std::string& suite);

// The part of the suite that a file of this name is about. A suite that has only a name is taken to have upstream's
// modes.
Values ScopeOfExpectationFile(const std::string& file_name, const plan::SuiteSpec& suite);

// The file's rows as expectations of `suite`. Their variants come from the columns and from the axis values that the
// file's name spells, with `variant` laid over those, where an empty value frees its axis. Throws InvalidInput, with
// the file and line.
std::vector<v1::Expectation> ParseExpectationFile(std::string_view bytes, const std::string& file_name,
                                                  const plan::SuiteSpec& suite, const Values& variant);

}  // namespace harrow
