#pragma once

#include <map>
#include <vector>

#include "coordinator/store/jobs.h"
#include "coordinator/store/tasks.h"

namespace harrow::planning {

inline constexpr size_t kMaxTasks = 2'000'000;

// A job that is not stored yet.
struct NewJob {
  store::JobRecord record;
  // The tasks of each stage, in the plan's order.
  std::vector<std::vector<store::TaskSpec>> tasks;
  Names warnings;
  // By the same index, those that are settled already, as when a run brings its own. The others get the stored ones.
  std::map<size_t, plan::Expectations> expectations;
};

// Fills in what the stage's plan says about its tasks.
void SummarizeTasks(const std::vector<store::TaskSpec>& tasks, plan::StagePlan& stage);

// Stores the job with its tasks and its expectations, and fills in its ids.
void StoreJob(store::Database& db, NewJob& job, absl::Time now);
void StoreJobWithoutTasks(store::Database& db, NewJob& job, absl::Time now);

}  // namespace harrow::planning
