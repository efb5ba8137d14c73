#pragma once

#include <map>
#include <string>

#include "common/model/job_file.h"
#include "coordinator/planning/new_job.h"
#include "coordinator/planning/packed_suite.h"
#include "coordinator/store/files/blobs.h"
#include "coordinator/store/sql/database.h"
#include "harrow/v1/farm.pb.h"

namespace harrow::planning {

// A request for a job, with its file parsed and its folders checked.
class JobRequest {
 public:
  // Only an admin's request may carry folders.
  JobRequest(const v1::SubmitJobRequest& request, v1::Role role);
  // For a request whose folders were pushed earlier, as these suites.
  JobRequest(const v1::SubmitJobRequest& request, Values pushed_as);

  // Equal for requests that ask for the same job.
  std::string Digest() const;

  NewJob Plan(store::Database& db, const std::string& submitter = "") const;

  // For each folder, the name of its suite.
  const Values& pushed_as() const { return pushed_as_; }
  // In this order: the files, and then in a transaction the suites that refer to them.
  void StoreFiles(const store::Blobs& blobs) const;
  void PushSuites(store::Database& db, absl::Time now) const;

 private:
  const v1::SubmitJobRequest& request_;
  JobFile file_;
  // Both by the path as the job file writes it.
  std::map<std::string, PackedSuite> folders_;
  Values pushed_as_;
};

}  // namespace harrow::planning
