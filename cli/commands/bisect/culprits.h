#pragma once

#include "cli/arguments/command.h"
#include "cli/commands/commands.h"

namespace harrow::cli::bisect {

// Asks the coordinator to bisect all that is new in the job, and follows it.
ExitCode FindCulprits(const Arguments& arguments);

}  // namespace harrow::cli::bisect
