#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "coordinator/judging/criteria.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/history.h"
#include "coordinator/store/tasks.h"
#include "coordinator/verdict/case.h"
#include "coordinator/verdict/task.h"

// Looks up what was known about a task before it ran.
namespace harrow::judging {

// Only what these attempts call for is read, so a plain pass costs next to nothing. `witness` is the attempt whose
// device decides which expectations and which history apply.
verdict::Background BackgroundOf(store::Database& db, const Criteria& criteria, const store::TaskSpec& task,
                                 const store::AttemptRecord& witness, std::span<const verdict::Attempt> attempts);

// By case and then by metric, oldest first. Only from cases that passed, and only values above 0.
using Measurements = std::map<std::string, std::map<std::string, std::vector<double>>>;

// The task's latest on this card model, less reruns. Jobs of this name are enough if enough of them were not slower.
// Otherwise all jobs count, except where they were slower: one slow pull request must not excuse the next.
Measurements MeasurementsBefore(store::Database& db, const store::SeriesKey& key, const std::string& card_model,
                                const std::string& job_name, absl::Time before);

// The attempt's device and its agent's labels, as expectations and runners name them.
Values FactsAt(const store::AttemptContext& context, const std::string& agent);

}  // namespace harrow::judging
