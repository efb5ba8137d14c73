#pragma once

#include <set>
#include <vector>

#include "coordinator/store/history.h"
#include "coordinator/store/jobs.h"
#include "harrow/v1/history.pb.h"

namespace harrow::query {

// Says since when a job's causes have lasted, among the earlier jobs that its name means to its submitter.
class Onsets {
 public:
  Onsets(store::Database& db, const store::JobRecord& job);

  // `witnesses` are some of its results, each of another task.
  void AddTo(v1::Cause& cause, const std::vector<v1::Result>& witnesses) const;

 private:
  // Visits the earlier tasks in a row that had the same trouble, newest first, for as long as `visit` returns true.
  void GoBackThroughSame(const v1::Result& result, absl::FunctionRef<bool(const store::PastTask&)> visit) const;
  bool IsOfAnotherRun(const store::PastTask& task, const std::string& own_run) const;

  store::Database& db_;
  const store::JobRecord& job_;
  std::set<JobId> earlier_;
};

}  // namespace harrow::query
