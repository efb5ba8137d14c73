#include "coordinator/api/jobs.h"

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "coordinator/auth/tokens.h"
#include "coordinator/bisection/bisector.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/planning/built_in_suites.h"
#include "coordinator/planning/job_request.h"
#include "coordinator/planning/new_job.h"
#include "coordinator/planning/rerun.h"
#include "coordinator/query/filters.h"
#include "coordinator/query/jobs.h"
#include "coordinator/store/job_names.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/sql/json.h"

namespace harrow::api {
namespace {

// The job that a request with this id has made. Throws AlreadyExists if that request was another.
std::optional<JobId> EarlierSubmission(store::Database& db, const std::string& request_id, const std::string& digest) {
  const std::optional<JobId> job = store::FindJobByRequest(db, request_id);
  if (job && store::LoadJob(db, *job).request_digest != digest) {
    throw AlreadyExists("request id {} made job {}, from another file or other params; use a new id",
                        Quoted(request_id), *job);
  }
  return job;
}

// With the job as the caller named it: by the time of a repeat, `last` is the job that the first request made.
std::string DigestOfRerun(v1::RerunJobRequest request) {
  const std::string params = store::ToJson(Sorted(request.params()));
  request.clear_params();
  return Digest(params + request.SerializeAsString());
}

void SetOrigin(store::JobRecord& job, const auth::Caller& caller, const std::string& request_id,
               const std::string& digest) {
  job.submitted_by = caller.name;
  job.submitter_role = caller.role;
  job.request_digest = digest;
  if (!request_id.empty()) job.request_id = request_id;
}

v1::Job JobAsItIsNow(const Call& call, JobId job) {
  return call.data.Read([&](store::Database& db) { return query::DescribeJob(db, store::LoadJob(db, job)); });
}

}  // namespace

v1::SubmitJobResponse SubmitJob(const Call& call, const v1::SubmitJobRequest& request) {
  const planning::JobRequest wanted(request, call.caller.role);
  const std::string digest = wanted.Digest();
  const auto earlier = [&](store::Database& db) { return EarlierSubmission(db, request.request_id(), digest); };

  v1::SubmitJobResponse response;
  // Before planning, so that a repeat succeeds even if the farm has changed since.
  std::optional<JobId> id = request.dry_run() || request.request_id().empty() ? std::nullopt : call.data.Read(earlier);
  if (!id) {
    planning::NewJob job = call.data.Read([&](store::Database& db) { return wanted.Plan(db, call.caller.name); });
    SetOrigin(job.record, call.caller, request.request_id(), digest);
    response.mutable_warnings()->Add(job.warnings.begin(), job.warnings.end());
    if (request.dry_run()) {
      *response.mutable_job() =
          call.data.Read([&](store::Database& db) { return query::DescribeJob(db, call.forecaster, job.record); });
      return response;
    }
    call.data.reserve().CheckRoomFor(request.ByteSizeLong());
    wanted.StoreFiles(call.data.blobs());
    planning::StoreBuiltInFiles(job.record.plan, call.data.blobs());
    id = call.Write([&](engine::Transaction& tx) {
      const std::optional<JobId> raced = earlier(tx.db);
      if (!raced) wanted.PushSuites(tx.db, tx.now);
      const JobId admitted = raced ? *raced : tx.AdmitJob(std::move(job));
      call.audit.subject = JobSubject(admitted);
      return admitted;
    });
  }
  *response.mutable_job() = JobAsItIsNow(call, *id);
  return response;
}

v1::RerunJobResponse RerunJob(const Call& call, const v1::RerunJobRequest& request) {
  const std::string digest = DigestOfRerun(request);
  const auto earlier = [&](store::Database& db) { return EarlierSubmission(db, request.request_id(), digest); };
  std::optional<JobId> id = call.data.Read(earlier);
  if (!id) {
    planning::NewJob job = call.data.Read([&](store::Database& db) {
      return planning::PlanRerun(db, query::ResolveFiltered(db, request.job(), call.caller.name, request.filter()),
                                 request);
    });
    SetOrigin(job.record, call.caller, request.request_id(), digest);
    const JobId old = job.record.rerun_of.value_or(0);
    call.data.reserve().CheckRoomFor();
    id = call.Write([&](engine::Transaction& tx) {
      const std::optional<JobId> raced = earlier(tx.db);
      const JobId admitted = raced ? *raced : tx.AdmitJob(std::move(job));
      call.audit.subject = fmt::format("{} as {}", JobSubject(old), JobSubject(admitted));
      return admitted;
    });
  }
  v1::RerunJobResponse response;
  *response.mutable_job() = JobAsItIsNow(call, *id);
  return response;
}

v1::BisectJobResponse BisectJob(const Call& call, const v1::BisectJobRequest& request) {
  call.data.reserve().CheckRoomFor();
  const JobId id = call.Write([&](engine::Transaction& tx) {
    const store::JobRecord job = store::LoadJob(tx.db, store::ResolveJob(tx.db, request.job(), call.caller.name));
    bisection::Start(tx, job, call.caller,
                     request.has_budget() ? std::optional(FromProto(request.budget())) : std::nullopt);
    call.audit.subject = JobSubject(job.id);
    return job.id;
  });
  v1::BisectJobResponse response;
  *response.mutable_job() = JobAsItIsNow(call, id);
  return response;
}

v1::CancelJobResponse CancelJob(const Call& call, const v1::CancelJobRequest& request) {
  const JobId id = call.Write([&](engine::Transaction& tx) {
    const JobId job = store::ResolveJob(tx.db, request.job(), call.caller.name);
    call.audit.subject = JobSubject(job);
    if (!request.spares_bisection() && bisection::Stop(tx, job, call.caller)) return job;
    const store::JobRecord record = store::LoadJob(tx.db, job);
    if (!record.MayBeCancelledBy(call.caller.name, call.caller.role)) {
      throw PermissionDenied("job {} belongs to {}, so only that token or an admin can cancel it", job,
                             record.submitted_by);
    }
    if (record.plan.is_imported() && !IsFinal(record.state)) {
      throw FailedPrecondition("job {} is being imported, which cannot be cancelled", job);
    }
    tx.CancelJob(job, "cancelled by " + call.caller.name);
    return job;
  });
  v1::CancelJobResponse response;
  *response.mutable_job() = JobAsItIsNow(call, id);
  return response;
}

v1::GetJobResponse GetJob(const Call& call, const v1::GetJobRequest& request) {
  v1::GetJobResponse response;
  *response.mutable_job() = call.data.Read([&](store::Database& db) {
    return query::DescribeJob(db, call.forecaster,
                              store::LoadJob(db, store::ResolveJob(db, request.job(), call.caller.name)));
  });
  return response;
}

v1::ListJobsResponse ListJobs(const Call& call, const v1::ListJobsRequest& request) {
  return call.data.Read([&](store::Database& db) { return query::ListJobs(db, request); });
}

void WaitJob(Farm& farm, const std::string& secret, const v1::WaitJobRequest& request, std::function<bool()> has_left,
             std::function<void(JobId)> wake) {
  const auth::Caller caller = farm.Authorize(secret, v1::ROLE_VIEWER);
  const JobId job =
      farm.data.Read([&](store::Database& db) { return store::ResolveJob(db, request.job(), caller.name); });
  farm.engine.AwaitJob({.job = job,
                        .timeout = request.has_timeout() ? FromProto(request.timeout()) : absl::InfiniteDuration(),
                        .secret = secret,
                        .has_left = std::move(has_left),
                        .wake = std::bind_front(std::move(wake), job)});
}

v1::WaitJobResponse AnswerWait(Farm& farm, const std::string& secret, const v1::WaitJobRequest& request, JobId job) {
  // Again, since a revocation is one of the things that end a wait.
  farm.Authorize(secret, v1::ROLE_VIEWER);
  v1::WaitJobResponse response;
  *response.mutable_job() = farm.data.Read(
      [&](store::Database& db) { return query::DescribeJob(db, farm.forecaster, store::LoadJob(db, job)); });
  if (!request.has_timeout() && !IsFinal(response.job().state())) {
    throw Unavailable("the wait was interrupted; call again");
  }
  return response;
}

}  // namespace harrow::api
