#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/model/job_file.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/tasks.h"
#include "coordinator/verdict/expectations.h"

// What a stage's results are held against: chosen when its job is submitted, and the same ever after.
namespace harrow::farm {

struct Standards {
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

Standards StandardsOf(store::Database& db, const store::JobRecord& job, int run, int position);

// The run's `baseline`, or what its gate takes without one. 0 if there is none.
JobId ChooseBaseline(store::Database& db, const RunFile& run, const std::string& job_name,
                     const std::string& submitter);

// What the run's `expect` says about one of its suites. Absent if no file covers the suite.
using Files = google::protobuf::Map<std::string, std::string>;
std::optional<plan::Expectations> OwnExpectations(const RunFile& run, const plan::RunPlan& plan, int position,
                                                  const Files& files);

// For a stage that has just been stored: the stored expectations for its tasks, or a rerun's original's own.
plan::Expectations ExpectationsToPin(store::Database& db, const store::JobRecord& job, int run, int position,
                                     const std::vector<store::TaskSpec>& tasks, absl::Time now);

bool HasExpired(const v1::Expectation& expectation, absl::Time now);

}  // namespace harrow::farm
