#pragma once

#include <string>
#include <vector>

#include "coordinator/planning/new_job.h"

// The part of a plan that waits for a suite to list its models.
namespace harrow::planning {

// Whether the run's `models` and `exclude` leave the model in.
bool IsWanted(const plan::StagePlan::Discovery& discovery, const std::string& model);

// Also those of any model that the run names and the list lacks. Throws if they are too many.
std::vector<store::TaskSpec> TasksOfList(const plan::StagePlan::Discovery& discovery, const plan::ModelList& list);

// Gives each stage that has yet to discover its models the counts and the workload of its suite's last list.
void GoByLastLists(store::Database& db, store::JobRecord& job);

}  // namespace harrow::planning
