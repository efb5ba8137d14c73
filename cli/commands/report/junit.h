#pragma once

#include <string>

#include "cli/commands/report/report.h"

// JUnit XML. A CI system knows only pass, failure, error and skipped, so the verdict chooses among them.
namespace harrow::cli::report {

std::string Junit(const Report& report);

}  // namespace harrow::cli::report
