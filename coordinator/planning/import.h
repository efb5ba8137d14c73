#pragma once

#include <map>
#include <string>
#include <vector>

#include "coordinator/planning/new_job.h"
#include "coordinator/store/sql/database.h"
#include "harrow/v1/history.pb.h"
// A job for results that were made elsewhere.
namespace harrow::planning {

using ImportedTask = v1::ImportJobRequest::Task;

using TasksBySuite = std::map<std::string, std::vector<const ImportedTask*>>;

// Throws InvalidInput for a task that could not be stored.
TasksBySuite CheckedTasks(const v1::ImportJobRequest& request);

// One run, with a stage for each suite. Its tasks are in the order of `suites`.
NewJob PlanImport(store::Database& db, const v1::ImportJobRequest& request, const TasksBySuite& suites);

}  // namespace harrow::planning
