#include "coordinator/api/agents.h"

#include <algorithm>

#include "common/base/times.h"
#include "coordinator/auth/enrolment.h"
#include "coordinator/auth/tokens.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/maintenance/revocations.h"
#include "coordinator/query/agents.h"
#include "coordinator/store/access/tokens.h"
#include "coordinator/store/agents.h"

namespace harrow::api {
namespace {

// `harrow agent remove NAME` must mean one thing.
void CheckNameIsFree(store::Database& db, absl::Time now, const v1::AddAgentRequest& request) {
  const std::string& name = request.name();
  if (request.reusable() && std::ranges::count(store::AgentNames(db), name) > 0) {
    throw AlreadyExists("there is an agent named {}; give the reusable token another name", name);
  }
  const std::optional<store::TokenRecord> token = store::FindJoinToken(db, name);
  if (!request.reusable() && token && token->pool_number && token->expires_at > now) {
    throw AlreadyExists(
        "{0} is a reusable join token; choose another name, or revoke it with `harrow agent remove {0}`", name);
  }
}

}  // namespace

v1::AddAgentResponse AddAgent(const Call& call, const v1::AddAgentRequest& request) {
  CheckName("an agent", request.name());
  const absl::Duration lifetime = request.has_lifetime() ? FromProto(request.lifetime()) : auth::kJoinTokenLifetime;
  if (lifetime <= absl::ZeroDuration() || lifetime > auth::kMaxJoinTokenLifetime) {
    throw InvalidInput("a join token's lifetime is more than nothing and at most a year");
  }
  return call.Write([&](engine::Transaction& tx) {
    CheckNameIsFree(tx.db, tx.now, request);
    const std::string secret = auth::InviteAgent(
        tx.db, tx.now, {.name = request.name(), .lifetime = lifetime, .is_reusable = request.reusable()});
    v1::AddAgentResponse response;
    response.set_join_token(auth::TokenText(call.identity, secret));
    *response.mutable_expires_at() = ToProto(tx.now + lifetime);
    return response;
  });
}

v1::JoinResponse Join(Farm& farm, const std::string& join_secret, const v1::JoinRequest& request) {
  v1::JoinResponse response;
  bool has_replaced = false;
  response.set_name(farm.engine.Write([&](engine::Transaction& tx) {
    const std::optional<store::TokenRecord> joined = store::FindToken(tx.db, request.secret());
    if (joined && joined->role == v1::ROLE_AGENT) return joined->name;
    std::string name = auth::EnrolAgent(tx.db, tx.now, join_secret, request.secret());
    has_replaced = store::LoadAgent(tx.db, name).hello.devices_size() > 0;
    tx.DisconnectAgent(name, Unauthenticated("another host has joined as agent {}", name));
    return name;
  }));
  // A new join is the usual answer to a leaked credential.
  if (has_replaced) maintenance::RecordRevocations(farm.chores);
  return response;
}

v1::RemoveAgentResponse RemoveAgent(const Call& call, const v1::RemoveAgentRequest& request) {
  const std::string& name = request.name();
  call.Write([&](engine::Transaction& tx) {
    // The name may be a reusable token's. The hosts that joined with it stay.
    const Names agents = store::AgentNames(tx.db);
    if (std::ranges::count(agents, name) == 0 && !store::FindJoinToken(tx.db, name)) {
      throw NotFound("{}", UnknownName("agent", name, agents));
    }
    tx.DismissAgent(name, Unauthenticated("{} has removed agent {}", call.caller.name, name));
  });
  maintenance::RecordRevocations(call.chores);
  return {};
}

v1::ListAgentsResponse ListAgents(const Call& call, const v1::ListAgentsRequest& request) {
  return call.data.Read([&](store::Database& db) { return query::ListAgents(db, request); });
}

v1::DrainAgentResponse DrainAgent(const Call& call, const v1::DrainAgentRequest& request) {
  call.Write([&](engine::Transaction& tx) {
    store::SetDrainReason(tx.db, request.name(), SignedReason(call.caller, request.reason()));
    tx.ReloadAgent(request.name());
  });
  return {};
}

v1::ResumeAgentResponse ResumeAgent(const Call& call, const v1::ResumeAgentRequest& request) {
  call.Write([&](engine::Transaction& tx) {
    store::SetDrainReason(tx.db, request.name(), "");
    tx.ReloadAgent(request.name());
  });
  return {};
}

v1::LabelAgentResponse LabelAgent(const Call& call, const v1::LabelAgentRequest& request) {
  for (const auto& [name, value] : request.labels()) CheckLabel(name, value);
  return call.Write([&](engine::Transaction& tx) {
    Values labels = Sorted(request.labels());
    if (!request.reset()) labels.merge(store::LoadAgent(tx.db, request.name()).admin_labels);
    store::SetAdminLabels(tx.db, request.name(), labels);
    tx.ReloadAgent(request.name());
    tx.AdvanceAllJobs();
    v1::LabelAgentResponse response;
    *response.mutable_labels() = store::LoadAgent(tx.db, request.name()).hello.labels();
    return response;
  });
}

}  // namespace harrow::api
