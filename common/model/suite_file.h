#pragma once

#include <map>
#include <string>

#include "common/base/names.h"
#include "harrow/storage/v1/plan.pb.h"
#include "harrow/v1/types.pb.h"

namespace harrow {

namespace plan = storage::v1;

// Models by the name of their list.
using Lists = std::map<std::string, Names>;

struct Suite {
  plan::SuiteSpec spec;
  Lists lists;
};

// Reads and checks a folder's `suite.yaml` (or `suite.json`), and the files that it names. It leaves the version empty.
Suite ParseSuite(const v1::SuiteFolder& folder);

}  // namespace harrow
