#pragma once

#include "cli/arguments/command.h"
#include "harrow/v1/farm.pb.h"

namespace harrow::cli {

// The options that say what job to make: a file with --set, or --suite and its companions.
Options JobOptions();

// Reads the job file, and the suite folders and baseline files that it names.
v1::SubmitJobRequest JobRequestOf(const Arguments& arguments);

}  // namespace harrow::cli
