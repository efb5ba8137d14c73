#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "coordinator/verdict/assessment.h"
#include "coordinator/verdict/lost_case.h"
#include "harrow/storage/v1/plan.pb.h"

// From verdicts to how a run and a job end.
namespace harrow::verdict {

struct Ending {
  v1::State state = v1::STATE_UNSPECIFIED;
  // Empty for a pass with nothing to remark on.
  std::string reason;
  // It cannot pass until its losses are accepted.
  bool has_lost_too_much = false;
};

// What a run's metrics have shown, beyond the verdicts of its cases.
struct Speed {
  std::vector<v1::GeomeanVerdict> geomeans;
  // The cases that are in doubt, by their most urgent finding.
  std::map<v1::Finding, size_t> doubts;
  std::set<std::string> changed_machines;
  // It was to be measured against another run, and no case has a judged metric.
  bool is_unmeasured = false;
};

// How many cases a run may lose. Those that are gone count among its cases.
size_t MaxLost(const storage::v1::LossLimit& limit, const CaseCounts& cases, const LossCounts& lost);

Ending JudgeRun(v1::Gate gate, const CaseCounts& cases, const LossCounts& lost = {}, size_t max_lost = 0,
                const Speed& speed = {});

// The worst of its runs' states.
v1::State JudgeJob(std::span<const v1::State> runs);

}  // namespace harrow::verdict
