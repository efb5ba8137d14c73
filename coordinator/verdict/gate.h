#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>

#include "harrow/v1/types.pb.h"

// From verdicts to how a run and a job end.
namespace harrow::verdict {

struct Ending {
  v1::State state = v1::STATE_UNSPECIFIED;
  // Empty for a pass.
  std::string reason;
};

// `cases` counts every case of the run by its verdict, with one case for each task that has none. `regressions` are
// those of its new failures that fail the baseline gate.
Ending JudgeRun(v1::Gate gate, const std::map<v1::Verdict, size_t>& cases, size_t regressions = 0);

// The worst of its runs' states.
v1::State JudgeJob(std::span<const v1::State> runs);

}  // namespace harrow::verdict
