#pragma once

#include <optional>
#include <set>
#include <vector>

#include "coordinator/store/history.h"
#include "coordinator/store/jobs.h"
#include "harrow/v1/job.pb.h"

namespace harrow::query {

// Says since when a job's troubles have lasted, among the earlier jobs that its name means to its submitter.
class Onsets {
 public:
  Onsets(store::Database& db, const store::JobRecord& job);

  // New failures, slowdowns and errors do.
  static bool HasOnset(const v1::Result& result);

  // For each of one task's results: whether it had the same trouble the time before.
  std::vector<bool> Inherited(const std::vector<v1::Result>& results) const;
  // The first of the earlier tasks in a row that had this result's trouble.
  std::optional<store::PastTask> OnsetOf(const v1::Result& result) const;

 private:
  // Visits the earlier tasks of the result's series, newest first, for as long as `visit` returns true.
  void GoBack(const v1::Result& result, absl::FunctionRef<bool(const store::PastTask&)> visit) const;
  bool IsOfAnotherRun(const store::PastTask& task, const std::string& own_run) const;

  store::Database& db_;
  const store::JobRecord& job_;
  std::set<JobId> earlier_;
};

}  // namespace harrow::query
