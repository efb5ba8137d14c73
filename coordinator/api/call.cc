#include "coordinator/api/call.h"

#include "common/base/text.h"
#include "coordinator/auth/audit.h"

namespace harrow::api {

Call::Call(Farm& farm, const auth::Identity& own_identity, const std::string& secret, v1::Role needed,
           const google::protobuf::Message& request, auth::Via via)
    : data(farm.data),
      chores(farm.chores),
      forecaster(farm.forecaster),
      comparisons(farm.comparisons),
      token_uses(farm.token_uses),
      identity(own_identity),
      caller(farm.Authorize(secret, needed, via)),
      caller_secret(secret),
      engine_(farm.engine) {
  if (caller.role != v1::ROLE_AGENT) audit = auth::AuditRecordOf(caller, request);
}

std::string JobSubject(JobId job) { return fmt::format("job {}", job); }

std::string SignedReason(const auth::Caller& caller, const std::string& reason) {
  constexpr size_t kMaxBytes = 500;
  return "by " + caller.name + (reason.empty() ? "" : ": " + Shortened(reason, kMaxBytes));
}

}  // namespace harrow::api
