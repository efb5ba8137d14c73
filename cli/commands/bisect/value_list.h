#pragma once

#include <string>
#include <string_view>

#include "common/base/names.h"

namespace harrow::cli::bisect {

// Reads a value from each line, or the output of `git log --oneline`. `param` may stand above them as a header.
Names ParseValueList(std::string_view bytes, const std::string& file_name, const std::string& param);

}  // namespace harrow::cli::bisect
