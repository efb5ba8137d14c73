#pragma once

#include <optional>

#include "common/base/files.h"
#include "common/rpc/token.h"

// What the CLI keeps on this machine, under HARROW_HOME or else ~/.local/state/harrow.
namespace harrow::cli {

fs::path LoginFile();
fs::path LocalFarmDirectory();

// From HARROW_TOKEN, or else from `harrow login`.
std::optional<Token> ChosenToken();

// The admin token of the farm that `harrow up` runs, if it has ever run.
std::optional<Token> LocalToken();

}  // namespace harrow::cli
