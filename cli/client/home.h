#pragma once

#include "common/base/files.h"

// What the CLI keeps on this machine, under HARROW_HOME or else ~/.local/state/harrow.
namespace harrow::cli {

fs::path LoginFile();
fs::path LocalFarmDirectory();

}  // namespace harrow::cli
