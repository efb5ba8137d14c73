#pragma once

#include <string>

#include "common/model/suite_file.h"

namespace harrow::planning {

// A folder that has been checked and given its version.
struct PackedSuite {
  Suite suite;
  std::string blob;
};

PackedSuite PackSuite(const v1::SuiteFolder& folder);

}  // namespace harrow::planning
