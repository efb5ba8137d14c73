#pragma once

#include <string>

#include "coordinator/judging/lineage.h"
#include "coordinator/store/jobs.h"
#include "coordinator/verdict/expectations.h"

namespace harrow::judging {

// What a stage's results are held against: chosen when its job is submitted, and the same ever after.
struct Criteria {
  RunId run = 0;
  // So a case can move from one to another.
  bool has_several_tasks = false;
  std::string job_name;
  std::string submitter;
  bool is_trial = false;
  absl::Time submitted_at;
  int retries = 0;
  v1::Gate gate = v1::GATE_UNSPECIFIED;
  Lineage lineage;
  plan::SuiteSpec suite;
  verdict::Expectations expectations;
};

Criteria CriteriaOf(store::Database& db, const store::JobRecord& job, int run, int position);

}  // namespace harrow::judging
