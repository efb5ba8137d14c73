#include "coordinator/planning/job_request.h"

#include <algorithm>

#include "common/base/digest.h"
#include "common/base/text.h"
#include "coordinator/planning/placement.h"
#include "coordinator/planning/planner.h"
#include "coordinator/planning/secret_params.h"
#include "coordinator/store/sql/json.h"
#include "coordinator/store/suites.h"

namespace harrow::planning {

JobRequest::JobRequest(const v1::SubmitJobRequest& request, Values pushed_as)
    : request_(request),
      file_(ParseJobFile(request.job_file(), request.file_name(), Sorted(request.params()))),
      pushed_as_(std::move(pushed_as)) {
  if (!request.has_priority()) return;
  if (std::abs(int64_t{request.priority()}) > kMaxPriority) {
    throw InvalidInput("a priority is from -{0} to {0}", kMaxPriority);
  }
  file_.plan.set_priority(request.priority());
}

JobRequest::JobRequest(const v1::SubmitJobRequest& request, v1::Role role) : JobRequest(request, Values()) {
  for (const RunFile& run : file_.runs) {
    for (const Yaml& suite : run.suites) {
      const std::string& path = suite.Text();
      if (!IsFolderReference(path) || folders_.contains(path)) continue;
      if (!request.folders().contains(path)) {
        suite.Fail(fmt::format("the request does not carry the folder {}; add it to `folders`, or name a stored suite",
                               Quoted(path)));
      }
      if (role != v1::ROLE_ADMIN) {
        throw PermissionDenied("only an admin can push the suite in {}; name a stored suite from `harrow suite list`",
                               Quoted(path));
      }
      folders_[path] = PackSuite(request.folders().at(path));
      pushed_as_[path] = folders_[path].suite.spec.name();
    }
  }
}

std::string JobRequest::Digest() const {
  Names parts = {request_.job_file(), store::ToJson(Sorted(request_.params()))};
  for (const auto& [path, folder] : folders_) parts.push_back(folder.suite.spec.version());
  for (const auto& [path, bytes] : Sorted(request_.files())) parts.push_back(harrow::Digest(bytes));
  if (request_.has_priority()) parts.push_back(std::to_string(request_.priority()));
  return harrow::Digest(store::ToJson(parts));
}

NewJob JobRequest::Plan(store::Database& db, const std::string& submitter) const {
  const auto load = [&](const std::string& reference) {
    if (folders_.contains(reference)) return store::AsIfPushed(db, folders_.at(reference).suite);
    return store::LoadSuite(db, pushed_as_.contains(reference) ? pushed_as_.at(reference) : reference);
  };
  std::map<std::string, Suite> suites;
  const auto find_suite = [&](const std::string& reference) -> const Suite& {
    if (!suites.contains(reference)) suites[reference] = load(reference);
    return suites.at(reference);
  };
  NewJob job = PlanJob(file_, request_.file_name(),
                       {.find_suite = find_suite,
                        .db = db,
                        .submitter = submitter,
                        .files = request_.files(),
                        .devices = KnownDevices(db),
                        .queue_anyway = request_.queue_anyway(),
                        .dry_run = request_.dry_run()});
  CheckParamsHoldNoSecret(db, job.record.plan);
  for (const auto& [path, folder] : folders_) {
    std::ranges::move(store::PushWarnings(db, folder.suite), std::back_inserter(job.warnings));
  }
  return job;
}

void JobRequest::StoreFiles(const store::Blobs& blobs) const {
  for (const auto& [path, folder] : folders_) blobs.Put(folder.blob);
}

void JobRequest::PushSuites(store::Database& db, absl::Time now) const {
  for (const auto& [path, folder] : folders_) store::PushSuite(db, folder.suite, now);
}

}  // namespace harrow::planning
