#include "coordinator/api/transfers.h"

#include <algorithm>

#include "common/base/text.h"
#include "coordinator/auth/tokens.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/maintenance/retention.h"
#include "coordinator/planning/stage.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/cases/cases.h"
#include "coordinator/store/jobs.h"

namespace harrow::api {
namespace {

store::AttemptRecord OwnAttempt(store::Database& db, const auth::Caller& agent, const AttemptId& id) {
  std::optional<store::AttemptRecord> attempt = store::FindAttempt(db, id);
  if (!attempt || attempt->agent != agent.name) throw NotFound("agent {} has no attempt {}", agent.name, Quoted(id));
  return std::move(*attempt);
}

store::AttemptRecord OwnOpenAttempt(store::Database& db, const auth::Caller& agent, const AttemptId& id) {
  store::AttemptRecord attempt = OwnAttempt(db, agent, id);
  if (!attempt.IsOpen()) throw FailedPrecondition("the lease on attempt {} has ended", id);
  return attempt;
}

bool IsSuiteOrInput(store::Database& db, const store::AttemptRecord& attempt, const std::string& digest) {
  const std::optional<planning::StageCode> code = planning::CodeOf(db, attempt.StageOfCode());
  return code &&
         (code->suite.version() == digest || std::ranges::count(code->setup.inputs, digest, &v1::Artifact::digest) > 0);
}

}  // namespace

v1::AppendLogResponse AppendLog(const Call& call, const v1::AppendLogRequest& request) {
  // A stopped attempt still has last words, so its lease need not be open.
  const auto attempt = call.data.Read([&](store::Database& db) {
    store::AttemptRecord own = OwnAttempt(db, call.caller, request.attempt_id());
    if (!own.IsOpen()) maintenance::CheckLogsAreKept(db, own.job);
    return own;
  });
  if (!request.data().empty()) call.data.reserve().CheckRoomForLog(request.data().size());
  v1::AppendLogResponse response;
  response.set_size(call.data.logs().Append(attempt.id, request.offset(), request.data(), request.last()));
  return response;
}

v1::PutCasesResponse PutCases(const Call& call, const v1::PutCasesRequest& request) {
  for (const v1::Case& row : request.cases()) {
    if (Word(row.outcome()).empty()) throw InvalidInput("case {} has no known outcome", Quoted(row.name()));
  }
  call.Write([&](engine::Transaction& tx) {
    store::PutCases(tx.db, OwnOpenAttempt(tx.db, call.caller, request.attempt_id()).row, request.first_case(),
                    request.cases());
  });
  return {};
}

v1::PutBlobResponse PutBlob(const Call& call, const v1::PutBlobRequest& request) {
  const auto attempt =
      call.data.Read([&](store::Database& db) { return OwnOpenAttempt(db, call.caller, request.attempt_id()); });
  // For all that is still to come, so that a blob which does not fit takes no room from those that do.
  if (!call.data.blobs().Has(request.digest())) {
    call.data.reserve().CheckRoomFor(
        std::max<uint64_t>(request.data().size(), request.size() - std::min(request.size(), request.offset())));
  }
  v1::PutBlobResponse response;
  response.set_size(
      call.data.blobs().Upload(attempt.id, request.digest(), request.size(), request.offset(), request.data()));
  return response;
}

v1::GetBlobResponse GetBlob(const Call& call, const v1::GetBlobRequest& request) {
  call.data.Read([&](store::Database& db) {
    const store::AttemptRecord attempt = OwnOpenAttempt(db, call.caller, request.attempt_id());
    if (!IsSuiteOrInput(db, attempt, request.digest())) {
      throw NotFound("blob {} is neither the suite nor an input of attempt {}", Quoted(request.digest()), attempt.id);
    }
  });
  v1::GetBlobResponse response;
  response.set_data(call.data.blobs().Read(request.digest(), request.offset()));
  return response;
}

v1::PinImageResponse PinImage(const Call& call, const v1::PinImageRequest& request) {
  if (!request.reference().empty()) CheckImageName(request.reference());
  const std::string component = "image " + request.image();
  v1::PinImageResponse response;
  call.Write([&](engine::Transaction& tx) {
    const JobId job = OwnOpenAttempt(tx.db, call.caller, request.attempt_id()).job;
    const std::string pinned = store::FindVersion(tx.db, job, component).value_or(request.reference());
    if (!pinned.empty()) store::RecordVersion(tx.db, job, call.caller.name, component, pinned);
    response.set_reference(pinned);
  });
  return response;
}

}  // namespace harrow::api
