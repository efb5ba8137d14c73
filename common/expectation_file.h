#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/suite_file.h"

// Upstream's baseline files: torch-xpu-ops' (a column for each dtype) and PyTorch's (`accuracy` and counters).
namespace harrow {

// Whether a name such as `inductor_timm_training.csv` names the suite.
bool NamesSuite(const std::string& file_name, const std::string& suite);

// The file's rows as expectations of `suite`. Their variants come from the columns and from the axis values that the
// file's name spells, with `variant` laid over those. Throws InvalidInput, with the file and line.
std::vector<v1::Expectation> ParseExpectationFile(std::string_view bytes, const std::string& file_name,
                                                  const plan::SuiteSpec& suite, const Values& variant);

}  // namespace harrow
