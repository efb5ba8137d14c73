#pragma once

#include <string>

#include "cli/commands/report/comparison.h"

// A comment for a pull request: the verdict, then what to act on, then the figures.
namespace harrow::cli::report {

// Short enough for a comment on GitHub, whatever the size of the job.
std::string Markdown(Client& client, const Report& report, const Comparison& comparison);

}  // namespace harrow::cli::report
