#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "coordinator/store/history.h"

// How long things took, for estimates, forecasts and the account of a job's card time.
namespace harrow::store {

Names VariantsInHistory(Database& db, const std::string& suite, const std::string& model);
bool HasHistory(Database& db, const std::string& suite);

// The latest `count` at most, newest first. Those on another architecture count only for want of others. So do new
// failures, which may have been cut short, unless one has since taken longer. An import that named no architecture
// counts on all.
std::vector<double> RecentSeconds(Database& db, const SeriesKey& key, const std::string& arch, size_t count);

// The mean of the first few that have run, among the stage's tasks that had no estimate.
std::optional<double> SecondsOfUnestimated(Database& db, StageId stage);

// Of the latest prepare that built one of the suite's environments, and did not merely find it.
std::optional<double> SecondsToPrepare(Database& db, const std::string& suite, const std::string& arch);
std::set<std::string> AgentsThatPrepared(Database& db, const std::string& environment);

struct OpenAttempt {
  AttemptId attempt;
  JobId job = 0;
  StageId stage = 0;
  std::string agent;
  std::string device;
  absl::Time started_at;
  // Absent for a prepare.
  std::optional<TaskId> task;
  std::optional<double> expected_seconds;
  Names peers;
  std::optional<v1::Resources> share;
};
// The tasks and prepares that run now, of all jobs.
std::vector<OpenAttempt> OpenAttempts(Database& db);

struct EndedAttempt {
  StageId stage = 0;
  std::string agent;
  std::string device;
  absl::Time started_at;
  absl::Time finished_at;
  double seconds = 0;
  Names peers;
  bool may_share = false;
};
// Each attempt of the job that has had a device and ended, in the order in which they started.
void ForEachEndedAttempt(Database& db, JobId job, const std::function<void(const EndedAttempt&)>& visit);

// For the latest attempts of the stage's estimated tasks that passed or took long: the estimate, and the time taken.
std::vector<std::pair<double, double>> EstimatesAndTimes(Database& db, JobId job, StageId stage);

}  // namespace harrow::store
