#pragma once

#include "cli/commands/report/report.h"

// The tree that Intel's workflows leave: inductor_log/SUITE/DTYPE/inductor_SUITE_DTYPE_MODE_DEVICE_SCENARIO.csv.
namespace harrow::cli::report {

// Returns the tree's root. It replaces its own files in `folder`, and leaves any others.
fs::path WriteInductorLog(Client& client, const Report& report, const fs::path& folder);

}  // namespace harrow::cli::report
