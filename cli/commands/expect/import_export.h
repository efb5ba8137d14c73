#pragma once

#include "cli/arguments/command.h"

// `harrow expect import` and `export`.
namespace harrow::cli {

ExitCode ImportBaselines(const Arguments& arguments);
ExitCode ExportBaselines(const Arguments& arguments);

}  // namespace harrow::cli
