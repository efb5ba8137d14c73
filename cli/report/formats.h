#pragma once

#include <string>

#include "cli/report/comparison.h"
#include "cli/report/report.h"

// The formats of `harrow report`, a file each. docs/reference/reports.md describes them.
namespace harrow::cli::report {

// Short enough for a comment on GitHub, whatever the size of the job.
std::string Markdown(Client& client, const Report& report, const Comparison& comparison);

std::string Junit(const Report& report);

void WriteXlsx(const Report& report, const Comparison& comparison, const fs::path& path);

// These two write a tree into `folder`, and return its root. They replace their own files and leave any others.
fs::path WriteInductorLog(Client& client, const Report& report, const fs::path& folder);
fs::path WriteE2eshark(Client& client, const Report& report, const fs::path& folder);

}  // namespace harrow::cli::report
