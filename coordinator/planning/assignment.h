#pragma once

#include "coordinator/planning/stage.h"
#include "coordinator/store/tasks.h"
#include "harrow/v1/agent.pb.h"

// What an agent is told to run, less what is particular to one attempt. Each secret is empty.
namespace harrow::planning {

v1::Assignment TaskAssignment(const plan::SuiteSpec& suite, const StageSetup& setup, const store::TaskSpec& task);
v1::Assignment PrepareAssignment(const plan::SuiteSpec& suite, const StageSetup& setup);

}  // namespace harrow::planning
