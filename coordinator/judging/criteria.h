#pragma once

#include <optional>
#include <string>

#include "coordinator/store/jobs.h"
#include "coordinator/verdict/expectations.h"

namespace harrow::judging {

// What a stage's results are held against: chosen when its job is submitted, and the same ever after.
struct Criteria {
  RunId run = 0;
  std::string run_name;
  std::string job_name;
  bool is_trial = false;
  absl::Time submitted_at;
  // A rerun's metrics are judged as its original's were, or rerunning would make a slowdown the norm.
  absl::Time history_ends;
  int retries = 0;
  v1::Gate gate = v1::GATE_UNSPECIFIED;
  std::optional<JobId> baseline;
  plan::SuiteSpec suite;
  verdict::Expectations expectations;
};

Criteria CriteriaOf(store::Database& db, const store::JobRecord& job, int run, int position);

}  // namespace harrow::judging
