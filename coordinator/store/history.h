#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"
#include "harrow/v1/job.pb.h"

// Tasks across jobs. Jobs are in the order of their dates, so an import takes its place among the others.
namespace harrow::store {

struct SeriesKey {
  std::string suite;
  std::string model;
  std::string variant;

  auto operator<=>(const SeriesKey&) const = default;
};

struct PastTask {
  TaskId task = 0;
  JobId job = 0;
  std::string job_name;
  v1::State job_state = v1::STATE_UNSPECIFIED;
  bool is_rerun = false;
  std::string submitter;
  absl::Time dated;
  // The row of the attempt that decided it.
  int64_t attempt = 0;
  std::string card_model;
  v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED;
  v1::Verdict verdict = v1::VERDICT_UNSPECIFIED;

  // An import that named no card model counts on all.
  bool CountsOn(const std::string& card) const { return card_model.empty() || card.empty() || card_model == card; }
};

// For a task that has just finished.
void AddToHistory(Database& db, TaskId task);
void RemoveFromHistory(Database& db, TaskId task);

// Those that count on the card model and are not missing, newest first.
std::vector<PastTask> AnswersBefore(Database& db, const SeriesKey& key, const std::string& card_model,
                                    absl::Time before, int limit);
// From the run of this name, if the job has the task in several.
std::optional<PastTask> TaskInJob(Database& db, const SeriesKey& key, JobId job, const std::string& run);

struct RunOfTask {
  std::string name;
  std::string arch;
  // Of its stage.
  Values scope;
};
RunOfTask RunOf(Database& db, TaskId task);

// An empty `job_name` means all, here and below.
std::map<SeriesKey, std::set<std::string>> CardModelsBySeries(Database& db, const v1::Filter& filter,
                                                              const std::string& job_name);
// Newest first, for as long as `visit` returns true.
void GoBackThrough(Database& db, const SeriesKey& key, const std::string& job_name,
                   const std::function<bool(const PastTask&)>& visit);

// Each series that matches the filter's suites, variant and models, with its tasks oldest first.
void ForEachSeries(Database& db, const v1::Filter& filter, absl::Time since, const std::string& job_name,
                   const std::function<void(const SeriesKey&, const std::vector<PastTask>&)>& visit);
// Whether one of its last few results was a new failure, or flaky.
bool HasFailedLately(Database& db, const SeriesKey& key);
// The names that a suite with a `source` has had in jobs.
Names ProjectsInHistory(Database& db, const std::string& suite);
Names SuitesInHistory(Database& db);
Names ModelsInHistory(Database& db, const std::string& suite);

// How a cause has fared in the reruns of one run.
struct RerunCounts {
  int confirmed = 0;
  int flaked = 0;
};
void CountReruns(Database& db, RunId run, const std::string& signature, RerunCounts more);
void ForgetReruns(Database& db, RunId run);
RerunCounts RerunsOf(Database& db, RunId run, const std::string& signature);

}  // namespace harrow::store
