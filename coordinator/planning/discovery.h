#pragma once

#include <set>
#include <string>
#include <vector>

#include "coordinator/planning/new_job.h"

// The part of a plan that waits for a suite to list its models.
namespace harrow::planning {

bool IsInList(const v1::ListedModel& listed, const std::string& list);

// Whether the run's `models` and `exclude` leave the model in.
bool IsWanted(const plan::StagePlan::Discovery& discovery, const std::string& model);

std::vector<store::TaskSpec> TasksOfList(const plan::StagePlan::Discovery& discovery, const plan::ModelList& list);
// For the models that the run names, and that have not been found. These tasks have no `list`.
void AddUnlistedTasks(const plan::StagePlan::Discovery& discovery, const std::set<std::string>& found_elsewhere,
                      std::vector<store::TaskSpec>& tasks);

// Gives each stage that has yet to discover its models the counts and the workload of its suite's last list.
void GoByLastLists(store::Database& db, store::JobRecord& job);

}  // namespace harrow::planning
