#pragma once

#include "coordinator/planning/stage.h"
#include "coordinator/store/tasks.h"
#include "harrow/v1/agent.pb.h"

// What an agent is told to run, less what is particular to one attempt. Each secret is empty.
namespace harrow::planning {

// Also for a step. Without `chosen_cases`, it runs all.
v1::Assignment TaskAssignment(store::Database& db, const plan::SuiteSpec& suite, const StageSetup& setup, TaskId id,
                              const Names& chosen_cases);
v1::Assignment PrepareAssignment(const plan::SuiteSpec& suite, const StageSetup& setup);

v1::AttemptKind AttemptKindOf(plan::TaskKind kind);

}  // namespace harrow::planning
