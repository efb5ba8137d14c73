#pragma once

#include <string>
#include <vector>

#include "cli/commands/import/import_format.h"
#include "common/base/files.h"
#include "common/base/names.h"
#include "common/formats/results.h"

namespace harrow::cli {

// The rows of one file, and where in a job they belong.
struct ResultFile {
  fs::path path;
  std::string suite;
  Values variant;
  std::string list;
  results::Rows rows;
};

// The files among `arguments`, and the format's files in the folders among them, each once. Finding none is
// InvalidInput.
std::vector<fs::path> FindResultFiles(const Names& arguments, const ImportFormat& format);

// Errors name the file.
ResultFile ReadResultFile(const fs::path& path, const ImportFormat& format);

}  // namespace harrow::cli
