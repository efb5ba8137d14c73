#include "coordinator/farm/submit.h"

#include <algorithm>

#include "common/base/text.h"
#include "coordinator/farm/describe.h"
#include "coordinator/farm/job_request.h"
#include "coordinator/farm/jobs.h"
#include "coordinator/farm/queries.h"
#include "coordinator/store/reserve.h"

namespace harrow::farm {

std::optional<JobId> EarlierSubmission(store::Database& db, const std::string& request_id, const std::string& digest) {
  const std::optional<JobId> job = store::FindJobByRequest(db, request_id);
  if (job && store::LoadJob(db, *job).request_digest != digest) {
    throw AlreadyExists("request id {} made job {}, from another file or other params; use a new id",
                        Quoted(request_id), *job);
  }
  return job;
}

v1::SubmitJobResponse SubmitJob(const Call& call, const v1::SubmitJobRequest& request) {
  const JobRequest wanted(request, call.caller.role);
  const std::string digest = wanted.Digest();
  const auto earlier = [&](store::Database& db) { return EarlierSubmission(db, request.request_id(), digest); };

  v1::SubmitJobResponse response;
  // Before planning, so that a repeat succeeds even if the farm has changed since.
  std::optional<JobId> id = request.dry_run() || request.request_id().empty() ? std::nullopt : call.farm.Read(earlier);
  if (!id) {
    NewJob job = call.farm.Read([&](store::Database& db) { return wanted.Plan(db, call.caller.name); });
    job.record.submitted_by = call.caller.name;
    job.record.submitter_role = call.caller.role;
    job.record.request_digest = digest;
    if (!request.request_id().empty()) job.record.request_id = request.request_id();
    response.mutable_warnings()->Add(job.warnings.begin(), job.warnings.end());
    if (request.dry_run()) {
      *response.mutable_job() =
          call.farm.Read([&](store::Database& db) { return DescribeJob(db, call.farm.forecaster(), job.record); });
      return response;
    }
    call.farm.reserve().CheckRoomFor(request.ByteSizeLong());
    wanted.StoreFiles(call.farm);
    id = call.farm.Write([&](Live& live) {
      const std::optional<JobId> raced = earlier(live.db);
      if (!raced) wanted.PushSuites(live);
      const JobId admitted = raced ? *raced : AdmitJob(live, std::move(job));
      call.deed.subject = JobSubject(admitted);
      return admitted;
    });
  }
  *response.mutable_job() = JobAsItIsNow(call.farm, *id);
  return response;
}

v1::CancelJobResponse CancelJobOnRequest(const Call& call, const v1::CancelJobRequest& request) {
  const JobId id = call.farm.Write([&](Live& live) {
    const JobId job = store::ResolveJob(live.db, request.job());
    CancelJob(live, job, "cancelled by " + call.caller.name);
    call.deed.subject = JobSubject(job);
    return job;
  });
  v1::CancelJobResponse response;
  *response.mutable_job() = JobAsItIsNow(call.farm, id);
  return response;
}

}  // namespace harrow::farm
