#include "coordinator/api/attempts.h"

#include "common/base/text.h"
#include "common/model/suite_folder.h"
#include "coordinator/maintenance/retention.h"
#include "coordinator/query/filters.h"
#include "coordinator/query/reproduction.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/files/blobs.h"
#include "coordinator/store/results.h"

namespace harrow::api {
namespace {

v1::SuiteFolder LoadSuiteFolder(const store::Blobs& blobs, const std::string& version) {
  std::string blob;
  for (std::string chunk; !(chunk = blobs.Read(version, blob.size())).empty();) blob += chunk;
  return ParseSuiteFolder(blob);
}

}  // namespace

v1::ListAttemptsResponse ListAttempts(const Call& call, const v1::ListAttemptsRequest& request) {
  auto page = call.data.Read([&](store::Database& db) {
    const JobId job = query::ResolveFiltered(db, request.job(), call.caller.name, request.filter()).id;
    return store::ListAttempts(db, job, request.filter(), request.kind(), query::PageSize(request.page_size()),
                               request.page_token());
  });
  v1::ListAttemptsResponse response;
  *response.mutable_attempts() = std::move(page.rows);
  response.set_next_page_token(page.next_token);
  return response;
}

v1::ReadLogResponse ReadLog(const Call& call, const v1::ReadLogRequest& request) {
  // The state first: a log that was complete before the read cannot have grown since.
  const auto attempt =
      call.data.Read([&](store::Database& db) { return store::FindAttempt(db, request.attempt_id()); });
  if (!attempt) throw NotFound("there is no attempt {}; ListAttempts gives their ids", Quoted(request.attempt_id()));
  v1::ReadLogResponse response;
  for (const AttemptId& part : attempt->batches.empty() ? Names{attempt->id} : attempt->batches) {
    if (response.data().empty() && request.offset() >= response.size()) {
      response.set_data(call.data.logs().Read(part, request.offset() - response.size()));
    }
    response.set_size(response.size() + call.data.logs().SizeOf(part));
  }
  if (response.data().empty() && !attempt->IsOpen()) {
    call.data.Read([&](store::Database& db) { maintenance::CheckLogsAreKept(db, attempt->job); });
  }
  response.set_complete(!attempt->IsOpen() && request.offset() + response.data().size() >= response.size());
  return response;
}

v1::ReadArtifactResponse ReadArtifact(const Call& call, const v1::ReadArtifactRequest& request) {
  if (!call.data.Read([&](store::Database& db) { return store::IsArtifact(db, request.digest()); })) {
    throw NotFound("no artifact has the digest {}; ListAttempts gives them", Quoted(request.digest()));
  }
  if (call.data.Read([&](store::Database& db) { return store::IsWithheld(db, request.digest()); })) {
    throw FailedPrecondition("that artifact holds a secret, so only the runs that need it get it");
  }
  v1::ReadArtifactResponse response;
  response.set_data(call.data.blobs().Read(request.digest(), request.offset()));
  return response;
}

v1::GetReproductionResponse GetReproduction(const Call& call, const v1::GetReproductionRequest& request) {
  v1::GetReproductionResponse response =
      call.data.Read([&](store::Database& db) { return query::Reproduce(db, request.attempt_id()); });
  if (request.with_suite()) {
    *response.mutable_suite() = LoadSuiteFolder(call.data.blobs(), response.assignment().suite_version());
  }
  return response;
}

}  // namespace harrow::api
