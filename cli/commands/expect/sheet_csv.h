#pragma once

#include <string>

#include "cli/commands/expect/sheet.h"

namespace harrow::cli {

std::string BaselineCsv(const BaselineSheet& sheet);

}  // namespace harrow::cli
