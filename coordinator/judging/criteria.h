#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "coordinator/judging/lineage.h"
#include "coordinator/store/jobs.h"
#include "coordinator/verdict/expectations.h"

namespace harrow::judging {

// What a stage's tasks are measured in turns with.
struct Against {
  // "run base", or "job 7".
  std::string name;
  // 0 if it lacks the suite.
  StageId stage = 0;
  // By variant and model.
  std::map<std::pair<std::string, std::string>, TaskId> tasks;
};

// What a stage's results are held against: chosen when its job is submitted, and the same ever after.
struct Criteria {
  JobId job = 0;
  RunId run = 0;
  StageId stage = 0;
  std::string run_name;
  // So a case can move from one to another.
  bool has_several_tasks = false;
  size_t tasks_in_job = 0;
  std::string job_name;
  std::string submitter;
  // It may test any old revision, and so is no part of history.
  bool is_trial = false;
  bool is_old_side = false;
  absl::Time submitted_at;
  int retries = 0;
  // After exit code 75. This one is the coordinator's, and may change with a restart.
  absl::Duration try_again_for;
  v1::Gate gate = v1::GATE_UNSPECIFIED;
  Lineage lineage;
  // Its metrics are held to the levels of its baseline's name, and not of its own.
  bool has_levels_of_baseline = false;
  std::optional<Against> against;
  plan::SuiteSpec suite;
  // See plan::StagePlan.
  double start_up_seconds = 0;
  verdict::Expectations expectations;
};

Criteria CriteriaOf(store::Database& db, const store::JobRecord& job, int run, int position,
                    absl::Duration try_again_for = absl::ZeroDuration());

}  // namespace harrow::judging
