#pragma once

#include <string>

#include "cli/arguments/command.h"

namespace harrow::cli::bisect {

// From --values or --values-from: at least two, and none twice.
Names ValuesOf(const Arguments& arguments);

}  // namespace harrow::cli::bisect
