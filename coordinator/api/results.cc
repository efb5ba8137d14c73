#include "coordinator/api/results.h"

#include <algorithm>

#include "coordinator/query/causes.h"
#include "coordinator/query/filters.h"
#include "coordinator/query/flaky.h"
#include "coordinator/query/history.h"
#include "coordinator/store/cases/losses.h"
#include "coordinator/store/job_names.h"
#include "coordinator/store/results.h"

namespace harrow::api {

v1::ListTasksResponse ListTasks(const Call& call, const v1::ListTasksRequest& request) {
  constexpr uint32_t kMaxTasks = 10'000;
  auto page = call.data.Read([&](store::Database& db) {
    return store::ListTasks(db, store::ResolveJob(db, request.job(), call.caller.name),
                            query::PageSize(request.page_size(), kMaxTasks), request.page_token());
  });
  v1::ListTasksResponse response;
  *response.mutable_tasks() = std::move(page.rows);
  response.set_next_page_token(page.next_token);
  return response;
}

v1::ListResultsResponse ListResults(const Call& call, const v1::ListResultsRequest& request) {
  auto page = call.data.Read([&](store::Database& db) {
    const JobId job = query::ResolveFiltered(db, request.job(), call.caller.name, request.filter()).id;
    const int size = query::PageSize(request.page_size());
    return request.lost()
               ? store::ListLostCases(db, job, request.filter(), size, request.page_token())
               : store::ListResults(db, job, request.filter(), size, request.page_token(), request.suspect());
  });
  std::ranges::for_each(page.rows, query::AddSignature);
  v1::ListResultsResponse response;
  *response.mutable_results() = std::move(page.rows);
  response.set_next_page_token(page.next_token);
  return response;
}

v1::ListCausesResponse ListCauses(const Call& call, const v1::ListCausesRequest& request) {
  return call.data.Read([&](store::Database& db) { return query::ListCauses(db, request, call.caller.name); });
}

v1::CompareJobsResponse CompareJobs(const Call& call, const v1::CompareJobsRequest& request) {
  return call.data.Read([&](store::Database& db) { return call.comparisons.Answer(db, request, call.caller.name); });
}

v1::GetHistoryResponse GetHistory(const Call& call, const v1::GetHistoryRequest& request) {
  return call.data.Read([&](store::Database& db) { return query::GetHistory(db, request); });
}

v1::ListFlakyResponse ListFlaky(const Call& call, const v1::ListFlakyRequest& request) {
  return call.data.Read([&](store::Database& db) { return query::ListFlaky(db, request); });
}

}  // namespace harrow::api
