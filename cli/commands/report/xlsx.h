#pragma once

#include "cli/commands/report/comparison.h"

// The workbook: figures first, then a sheet for each variant.
namespace harrow::cli::report {

void WriteXlsx(const Report& report, const Comparison& comparison, const fs::path& path);

}  // namespace harrow::cli::report
