#pragma once

#include <optional>
#include <string>

#include "common/base/files.h"

namespace harrow::cli {

struct LogName {
  std::string suite;
  std::string dtype;
  std::string mode;
  std::string device;
  std::string scenario;
};

// Reads inductor_SUITE_DTYPE_MODE_DEVICE_SCENARIO.csv. Nothing if the file is not named so.
std::optional<LogName> SplitLogName(const fs::path& path);

}  // namespace harrow::cli
