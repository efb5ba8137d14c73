#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/model/job_file.h"
#include "coordinator/farm/placement.h"
#include "coordinator/farm/standards.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/tasks.h"

namespace harrow::farm {

// A job that is not stored yet.
struct NewJob {
  store::JobRecord record;
  // The tasks of each stage, in the plan's order.
  std::vector<std::vector<store::TaskSpec>> tasks;
  Names warnings;
  // By the same index, for the stages whose runs bring their own.
  std::map<size_t, plan::Expectations> own_expectations;
};

struct PlanningContext {
  // Takes a run's `suite` as it is written.
  std::function<const Suite&(const std::string&)> find_suite;
  // For baselines.
  store::Database& db;
  std::string submitter;
  const Files& files;
  Devices devices;
  bool queue_anyway = false;
  bool dry_run = false;
};

// Fills in what the stage's plan says about its tasks.
void SummarizeTasks(const std::vector<store::TaskSpec>& tasks, plan::StagePlan& stage);

// Expands a job file into tasks, and refuses whatever in it the suites or the farm do not know.
NewJob PlanJob(const JobFile& file, const std::string& file_name, const PlanningContext& context);

}  // namespace harrow::farm
