#include "coordinator/farm/queries.h"

#include <algorithm>
#include <limits>

#include "common/base/text.h"
#include "coordinator/farm/describe.h"
#include "coordinator/farm/filters.h"
#include "coordinator/farm/retention.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/blobs.h"
#include "coordinator/store/filter.h"
#include "coordinator/store/logs.h"
#include "coordinator/store/results.h"

namespace harrow::farm {

JobId ResolveJob(Farm& farm, const std::string& reference) {
  return farm.Read([&](store::Database& db) { return store::ResolveJob(db, reference); });
}

v1::Job JobAsItIsNow(Farm& farm, JobId job) {
  return farm.Read([&](store::Database& db) { return DescribeJob(db, store::LoadJob(db, job)); });
}

v1::Job JobWithForecast(Farm& farm, JobId job) {
  return farm.Read([&](store::Database& db) { return DescribeJob(db, farm.forecaster(), store::LoadJob(db, job)); });
}

v1::GetJobResponse GetJob(const Call& call, const v1::GetJobRequest& request) {
  v1::GetJobResponse response;
  *response.mutable_job() = JobWithForecast(call.farm, ResolveJob(call.farm, request.job()));
  return response;
}

v1::ListJobsResponse ListJobs(const Call& call, const v1::ListJobsRequest& request) {
  return call.farm.Read([&](store::Database& db) {
    const int page_size = PageSize(request.page_size());
    const JobId before = store::PagePosition(request.page_token(), std::numeric_limits<JobId>::max());
    v1::ListJobsResponse response;
    store::PageBudget budget(page_size);
    for (const JobId job :
         store::JobsBefore(db, before, request.name(), store::WordsOf<v1::State>(request.states()), page_size + 1)) {
      if (budget.IsSpent()) {
        response.set_next_page_token(std::to_string(job + 1));
        break;
      }
      budget.Spend(*response.add_jobs() = SummarizeJob(db, store::LoadJob(db, job)));
    }
    return response;
  });
}

v1::ListTasksResponse ListTasks(const Call& call, const v1::ListTasksRequest& request) {
  return call.farm.Read([&](store::Database& db) {
    return store::ListTasks(db, store::ResolveJob(db, request.job()), PageSize(request.page_size()),
                            request.page_token());
  });
}

v1::ListResultsResponse ListResults(const Call& call, const v1::ListResultsRequest& request) {
  v1::ListResultsResponse page = call.farm.Read([&](store::Database& db) {
    return store::ListResults(db, ResolveFiltered(db, request.job(), request.filter()).id, request.filter(),
                              PageSize(request.page_size()), request.page_token());
  });
  std::ranges::for_each(*page.mutable_results(), Sign);
  return page;
}

v1::ListAttemptsResponse ListAttempts(const Call& call, const v1::ListAttemptsRequest& request) {
  return call.farm.Read([&](store::Database& db) {
    return store::ListAttempts(db, ResolveFiltered(db, request.job(), request.filter()).id, request.filter(),
                               request.kind(), PageSize(request.page_size()), request.page_token());
  });
}

v1::ReadLogResponse ReadLog(const Call& call, const v1::ReadLogRequest& request) {
  // The state first: a log that was complete before the read cannot have grown since.
  const auto attempt =
      call.farm.Read([&](store::Database& db) { return store::FindAttempt(db, request.attempt_id()); });
  if (!attempt) throw NotFound("there is no attempt {}; ListAttempts gives their ids", Quoted(request.attempt_id()));
  v1::ReadLogResponse response;
  response.set_data(call.farm.logs().Read(attempt->id, request.offset()));
  response.set_size(call.farm.logs().SizeOf(attempt->id));
  if (response.data().empty() && !attempt->IsOpen()) {
    call.farm.Read([&](store::Database& db) { CheckLogsAreKept(db, attempt->job); });
  }
  response.set_complete(!attempt->IsOpen() && response.data().size() < kChunkBytes);
  return response;
}

v1::ReadArtifactResponse ReadArtifact(const Call& call, const v1::ReadArtifactRequest& request) {
  if (!call.farm.Read([&](store::Database& db) { return store::IsArtifact(db, request.digest()); })) {
    throw NotFound("no artifact has the digest {}; ListAttempts gives them", Quoted(request.digest()));
  }
  v1::ReadArtifactResponse response;
  response.set_data(call.farm.blobs().Read(request.digest(), request.offset()));
  return response;
}

}  // namespace harrow::farm
