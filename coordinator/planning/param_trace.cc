#include "coordinator/planning/param_trace.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "coordinator/planning/stage.h"

namespace harrow::planning {
namespace {

// No param or output can hold it. Following it through SetUpStage keeps the order of precedence in one place.
constexpr char kDye = '\0';

bool IsDyed(const std::string& value) { return value.find(kDye) != std::string::npos; }

// Whether the job file means the suite's `param` to carry the job's `name`.
bool Carries(const plan::RunPlan& run, const std::string& param, const std::string& name) {
  const auto text = run.params().find(param);
  return param == name || (text != run.params().end() && std::ranges::count(PlaceholdersIn(text->second), name) > 0);
}

std::string ObstacleTo(const store::JobRecord& job, int run, const Names& names, const std::string& value) {
  const std::string& id = job.plan.runs(run).id();
  for (const auto& [need, record] : NeedsOf(job, run)) {
    for (const std::string& name : names) {
      if (!record->handoff.outputs().contains(name)) continue;
      return fmt::format("run {} takes {} from the outputs of run {}; change a param of {} instead", id, name, need,
                         need);
    }
  }
  return fmt::format("run {} sets it to {}; leave that run out with --run, or change the job file", id, Quoted(value));
}

}  // namespace

std::vector<ParamEffect> TraceParam(store::JobRecord job, const std::string& name) {
  (*job.plan.mutable_params())[name] = kDye;
  std::vector<ParamEffect> effects(job.runs.size());
  for (int run = 0; run < job.plan.runs_size(); ++run) {
    ParamEffect& effect = effects[run];
    for (const auto& [id, need] : NeedsOf(job, run)) effect.is_reached |= effects[need - job.runs.data()].is_reached;
    for (int stage = 0; stage < job.plan.runs(run).stages_size(); ++stage) {
      const StageSetup setup = SetUpStage(job, run, stage);
      effect.is_reached |= IsDyed(setup.image);
      for (const auto& [param, value] : setup.params) {
        if (IsDyed(value)) {
          effect.is_reached = true;
        } else if (Carries(job.plan.runs(run), param, name)) {
          effect.obstacle = ObstacleTo(job, run, {param, name}, value);
        }
      }
    }
    if (!effect.is_reached) continue;
    for (auto& [output, value] : *job.runs[run].handoff.mutable_outputs()) value = kDye;
  }
  return effects;
}

}  // namespace harrow::planning
