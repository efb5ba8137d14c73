#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <optional>
#include <set>
#include <string>

#include "coordinator/store/discoveries.h"
#include "coordinator/store/history.h"
#include "coordinator/store/job_names.h"
#include "coordinator/store/jobs.h"

namespace harrow::judging {

// The earlier jobs that a run answers to: its baseline, and those of its own name. They had all ended when it was
// submitted, so each of its tasks is held to the same past.
class Lineage {
 public:
  Lineage() = default;
  Lineage(store::Database& db, const store::JobRecord& job, int run);

  // False for a trial or an old side, which may test any old revision, and for an import that is only a record.
  bool holds_cases() const { return holds_cases_; }
  bool IsEmpty() const { return !baseline_ && own_.whole.empty(); }
  // For a suite that discovers: the tasks for which HeldTo may find something.
  std::set<store::SeriesKey> PastTasksOf(store::Database& db, const std::string& suite, const Names& variants) const;
  const std::optional<JobId>& baseline() const { return baseline_; }
  // When the job was submitted, or for a rerun, its original.
  absl::Time first_submitted_at() const { return first_submitted_at_; }

  // The tasks that a level is made of, newest first, for as long as `visit` returns true: those of the job's own name,
  // reruns included, and those of its baseline's name, up to the baseline.
  using Visitor = absl::FunctionRef<bool(const store::PastTask&)>;
  void GoBackThroughOwn(store::Database& db, const store::SeriesKey& key, Visitor visit) const;
  void GoBackFromBaseline(store::Database& db, const store::SeriesKey& key, Visitor visit) const;

  // Where the baseline has no result for the task, an earlier job of its name that passed stands in. Otherwise one
  // night with a short list would fail every known failure that it lacks.
  std::optional<store::PastTask> InBaseline(store::Database& db, const store::SeriesKey& key) const;
  // The task whose cases this one must run: the baseline's, or else the latest of the job's own name and architecture.
  std::optional<store::PastTask> HeldTo(store::Database& db, const store::SeriesKey& key) const;

 private:
  struct NamedJobs {
    std::string name;
    std::set<JobId> jobs;
    // Those of them that can say what a task's cases are.
    std::set<JobId> whole;
  };

  // For a suite that discovers.
  struct Discoveries {
    Values scope;
    // Those of `own_` that count, and their stages, newest first.
    NamedJobs own;
    std::vector<store::StageFacts> own_stages;
  };

  void ChooseOwnJobs(store::Database& db, const std::string& suite, const std::string& branch);
  std::vector<store::StageFacts> ComparableStages(store::Database& db, const std::string& suite,
                                                  const std::set<JobId>& jobs) const;
  static NamedJobs JobsUpTo(store::Database& db, const store::JobRecord& last, absl::Time ended_by,
                            absl::FunctionRef<bool(const store::NamedJob&)> is_whole);
  bool IsComparable(const store::RunOfTask& run, const std::string& suite) const;
  void GoBackThrough(store::Database& db, const NamedJobs& among, const store::SeriesKey& key, Visitor visit) const;
  std::optional<store::PastTask> LatestIn(store::Database& db, const NamedJobs& among,
                                          const store::SeriesKey& key) const;

  bool holds_cases_ = false;
  absl::Time first_submitted_at_;
  store::RunOfTask run_;
  // By suite.
  std::map<std::string, Discoveries> discoveries_;
  std::set<std::string> other_runs_;
  // Of a partial rerun.
  std::optional<JobId> original_;
  std::optional<JobId> baseline_;
  NamedJobs of_baseline_;
  NamedJobs own_;
};

}  // namespace harrow::judging
