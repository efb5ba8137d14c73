#pragma once

#include <string_view>

#include "common/formats/results.h"

namespace harrow::cli {

// Reads the table of models in e2eshark's summary.md. One with more or fewer rows than TOTAL TESTS is InvalidInput.
results::Rows ReadE2esharkMd(std::string_view text);

}  // namespace harrow::cli
