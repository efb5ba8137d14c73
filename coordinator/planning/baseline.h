#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/model/job_file.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/tasks.h"

// Chooses the baseline job and the expectations that a run is held against, when its job is submitted.
namespace harrow::planning {

// The run's `baseline`, or what its gate takes without one. 0 if there is none.
JobId ChooseBaseline(store::Database& db, const RunFile& run, const std::string& job_name, const std::string& submitter,
                     Names& warnings);

// What the run's `expect` says about one of its suites. Absent if no file covers the suite.
using Files = google::protobuf::Map<std::string, std::string>;
std::optional<plan::Expectations> OwnExpectations(const RunFile& run, const plan::RunPlan& plan, int position,
                                                  const Files& files);

// For a stage that has just been stored: the stored expectations for its tasks, or a rerun's original's own.
plan::Expectations ExpectationsToPin(store::Database& db, const store::JobRecord& job, int run, int position,
                                     const std::vector<store::TaskSpec>& tasks, absl::Time now);

bool HasExpired(const v1::Expectation& expectation, absl::Time now);

}  // namespace harrow::planning
