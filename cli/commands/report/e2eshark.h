#pragma once

#include "cli/commands/report/report.h"

// AMD's dated tree: DATE/ci_reports_onnx/hf/BACKEND/LIST/.
namespace harrow::cli::report {

// Returns the tree's root. It replaces its own files in `folder`, and leaves any others.
fs::path WriteE2eshark(Client& client, const Report& report, const fs::path& folder);

}  // namespace harrow::cli::report
