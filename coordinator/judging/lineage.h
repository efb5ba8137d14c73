#pragma once

#include <optional>
#include <set>
#include <string>

#include "coordinator/store/history.h"
#include "coordinator/store/jobs.h"

namespace harrow::judging {

// The earlier jobs that a run answers to: its baseline, and those of its own name. They had all ended when it was
// submitted, so each of its tasks is held to the same past.
class Lineage {
 public:
  Lineage() = default;
  Lineage(store::Database& db, const store::JobRecord& job, int run);

  // False for a trial, which may test any old revision, and for an import that is only a record.
  bool holds_cases() const { return holds_cases_; }
  bool IsEmpty() const { return !baseline_ && own_.jobs.empty(); }
  const std::optional<JobId>& baseline() const { return baseline_; }
  // When the job was submitted, or for a rerun, its original.
  absl::Time first_submitted_at() const { return first_submitted_at_; }

  // Where the baseline has no result for the task, an earlier job of its name that passed stands in. Otherwise one
  // night with a short list would fail every known failure that it lacks.
  std::optional<store::PastTask> InBaseline(store::Database& db, const store::SeriesKey& key) const;
  // The task whose cases this one must run: the baseline's, or else the latest of the job's own name and architecture.
  std::optional<store::PastTask> HeldTo(store::Database& db, const store::SeriesKey& key) const;

 private:
  struct NamedJobs {
    std::string name;
    std::set<JobId> jobs;
  };

  bool IsComparable(const store::RunOfTask& run) const;
  std::optional<store::PastTask> LatestIn(store::Database& db, const NamedJobs& among,
                                          const store::SeriesKey& key) const;

  bool holds_cases_ = false;
  absl::Time first_submitted_at_;
  store::RunOfTask run_;
  std::set<std::string> other_runs_;
  // Of a partial rerun.
  std::optional<JobId> original_;
  std::optional<JobId> baseline_;
  NamedJobs stand_ins_;
  NamedJobs own_;
};

}  // namespace harrow::judging
