#pragma once

#include <string>

#include "coordinator/api/farm.h"
#include "coordinator/auth/tokens.h"
#include "coordinator/engine/engine.h"
#include "coordinator/maintenance/chores.h"
#include "coordinator/query/forecast.h"
#include "coordinator/store/access/audit.h"
#include "coordinator/store/data_directory.h"

namespace harrow::api {

// All that the handler of a call is given besides its request. Its way to the engine is Write, which adds to the audit
// trail.
class Call {
 public:
  // Throws unless the secret has the role.
  Call(Farm& farm, const auth::Identity& own_identity, const std::string& secret, v1::Role needed,
       const google::protobuf::Message& request, auth::Via via = auth::Via::kApi);

  // Runs `change(engine::Transaction&)` on the engine's thread, and waits for its commit.
  template <typename Change>
  auto Write(const Change& change) const {
    // What an agent stores is its attempts' results, which are their own record.
    return engine_.Write(change, caller.role == v1::ROLE_AGENT ? nullptr : &audit);
  }

  // One of many steps that lead up to a Write, which alone is audited. Others' events go in between.
  template <typename Change>
  auto WriteStep(const Change& change) const {
    return engine_.Write(change);
  }

  store::DataDirectory& data;
  maintenance::Chores& chores;
  query::Forecaster& forecaster;
  query::ComparisonPages& comparisons;
  const auth::TokenUses& token_uses;
  const auth::Identity& identity;
  const auth::Caller caller;
  const std::string caller_secret;
  // Filled in from the request. A handler that knows better may change it, up to the end of its Write.
  mutable store::AuditRecord audit;

 private:
  engine::Engine& engine_;
};

// "job 7", as the audit trail names it.
std::string JobSubject(JobId job);

// An admin's reason for something, with their name: "by alice: new driver".
std::string SignedReason(const auth::Caller& caller, const std::string& reason);

}  // namespace harrow::api
