#pragma once

#include <string>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"
#include "harrow/storage/v1/plan.pb.h"

// What was made of the cases' metrics.
namespace harrow::store {

struct MeasuredCase {
  std::string name;
  storage::v1::Measurements measurements;
};

// Of an attempt that decided its task. A pass that was never judged has one for each metric, with just its value and
// whether the case was slower.
std::vector<MeasuredCase> MeasuredCasesOf(Database& db, int64_t attempt, const Names& only = {});

struct MeasuredTask {
  TaskId id = 0;
  std::string variant;
  double seconds = 0;
  bool is_sampled = false;
  std::vector<MeasuredCase> cases;
};
// The finished ones that have a judged metric, in plan order.
std::vector<MeasuredTask> MeasuredTasksOf(Database& db, StageId stage);

void SetMeasurements(Database& db, TaskId task, const MeasuredCase& measured);

void SetSampled(Database& db, TaskId task);
bool IsSampled(Database& db, TaskId task);

void AddLevelJob(Database& db, JobId job, JobId level_job);

}  // namespace harrow::store
