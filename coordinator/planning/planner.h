#pragma once

#include <functional>
#include <string>

#include "common/model/job_file.h"
#include "coordinator/planning/baseline.h"
#include "coordinator/planning/new_job.h"
#include "coordinator/planning/placement.h"

namespace harrow::planning {

struct PlanningContext {
  // Takes a run's `suite` as it is written.
  std::function<const Suite&(const std::string&)> find_suite;
  // For the earlier jobs of its name.
  store::Database& db;
  std::string submitter;
  const Files& files;
  Devices devices;
  bool queue_anyway = false;
  bool dry_run = false;
};

// Expands a job file into tasks, and refuses whatever in it the suites or the farm do not know.
NewJob PlanJob(const JobFile& file, const std::string& file_name, const PlanningContext& context);

}  // namespace harrow::planning
