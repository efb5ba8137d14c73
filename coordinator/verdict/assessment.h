#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "harrow/v1/metric.pb.h"
#include "harrow/v1/types.pb.h"

namespace harrow::verdict {

// What one case means.
struct Assessment {
  v1::Verdict verdict = v1::VERDICT_UNSPECIFIED;
  std::string note;
  bool is_regression = false;
  // A known failure, which fails in another way than was known.
  bool status_changed = false;
  // One of its metrics is in doubt.
  bool is_suspect = false;
  std::vector<v1::Measurement> measurements;
};

// The cases of a run.
struct CaseCounts {
  std::map<v1::Verdict, size_t> by_verdict;
  // Those of the missing ones that a task stopped short of.
  size_t unreached = 0;
};

}  // namespace harrow::verdict
