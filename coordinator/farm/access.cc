#include "coordinator/farm/access.h"

#include <algorithm>

#include "common/base/random.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/rpc/token.h"
#include "coordinator/farm/audit.h"
#include "coordinator/farm/fleet.h"
#include "coordinator/store/agents.h"
#include "coordinator/store/audit.h"
#include "coordinator/store/tokens.h"

namespace harrow::farm {
namespace {

constexpr absl::Duration kJoinTokenLifetime = absl::Hours(24);
constexpr absl::Duration kMaxJoinTokenLifetime = absl::Hours(24 * 365);
constexpr const char* kAdminName = "admin";

bool IsUserRole(v1::Role role) { return role >= v1::ROLE_VIEWER && role <= v1::ROLE_ADMIN; }

store::TokenRecord AuthorizeIn(store::Database& db, const std::string& secret, v1::Role needed) {
  const char* remedy = IsUserRole(needed) ? "ask an admin for a new one from `harrow token create`"
                                          : "get a new join token from `harrow agent add NAME`";
  if (secret.empty()) throw Unauthenticated("the call has no token; send the header `authorization: Bearer TOKEN`");
  std::optional<store::TokenRecord> token = store::FindToken(db, secret);
  if (!token) throw Unauthenticated("the token is unknown, revoked or used up; {}", remedy);
  if (token->expires_at && *token->expires_at < absl::Now()) throw Unauthenticated("the token has expired; {}", remedy);
  const bool outranks = IsUserRole(token->role) && IsUserRole(needed) && token->role > needed;
  if (token->role != needed && !outranks) {
    throw PermissionDenied("this takes the role {}, and token {} has the role {}; {}", Word(needed),
                           Quoted(token->name), Word(token->role), remedy);
  }
  return std::move(*token);
}

std::string IssueSecret(Live& live, store::TokenRecord token) {
  std::string secret = RandomHex(kSecretDigits);
  token.created_at = live.now;
  store::AddToken(live.db, secret, token);
  return secret;
}

Names NamesOf(const std::vector<store::TokenRecord>& tokens) {
  Names names;
  std::ranges::transform(tokens, std::back_inserter(names), &store::TokenRecord::name);
  return names;
}

std::vector<store::TokenRecord> RevocableTokens(store::Database& db) {
  std::vector<store::TokenRecord> tokens = store::UserTokens(db);
  std::ranges::move(store::LiveJoinTokens(db, absl::Now()), std::back_inserter(tokens));
  return tokens;
}

// A number is not used twice, and never takes the place of an agent.
std::string EnrolInPool(Live& live, const std::string& pool, int64_t number) {
  const Names taken = store::AgentNames(live.db);
  std::string name;
  do {
    name = fmt::format("{}-{}", pool, ++number);
  } while (std::ranges::count(taken, name) > 0);
  store::SetPoolNumber(live.db, pool, number);
  store::AddAgent(live.db, name, live.now);
  return name;
}

// `harrow agent remove NAME` must mean one thing.
void CheckNameIsFree(Live& live, const v1::AddAgentRequest& request) {
  const std::string& name = request.name();
  if (request.reusable() && std::ranges::count(store::AgentNames(live.db), name) > 0) {
    throw AlreadyExists("there is an agent named {}; give the reusable token another name", name);
  }
  const std::optional<store::TokenRecord> token = store::FindJoinToken(live.db, name);
  if (!request.reusable() && token && token->pool_number && token->expires_at > live.now) {
    throw AlreadyExists(
        "{0} is a reusable join token; choose another name, or revoke it with `harrow agent remove {0}`", name);
  }
}

// A new authority is the answer to a leak, so the old secret must not carry over.
std::string SecretIfStillOurs(std::string_view token_text, const Identity& identity) try {
  const Token token = Token::Parse(token_text, kAdminName);
  return token.authority == identity.authority ? token.secret : "";
} catch (const Error&) {
  return "";
}

}  // namespace

std::string TokenText(const Identity& identity, const std::string& secret) {
  return Token{.address = identity.address, .authority = identity.authority, .secret = secret}.ToString();
}

std::string SecretIn(std::string_view authorization) {
  const std::string_view value = Trimmed(authorization);
  return std::string(value.substr(value.find_last_of(" ~") + 1));
}

std::string JobSubject(JobId job) { return fmt::format("job {}", job); }

Caller Authorize(Farm& farm, const std::string& secret, v1::Role needed) {
  const store::TokenRecord token = farm.Read([&](store::Database& db) { return AuthorizeIn(db, secret, needed); });
  return {.name = token.name, .role = token.role, .is_lent = token.expires_at.has_value()};
}

void Handle(Farm& farm, const Identity& identity, const std::string& secret, v1::Role needed,
            const google::protobuf::Message& request, const std::function<void(const Call&)>& handler) {
  const Caller caller = Authorize(farm, secret, needed);
  // What an agent stores is its attempts' results, which are their own record.
  const bool is_audited = needed != v1::ROLE_AGENT;
  Deed deed = is_audited ? DeedOf(caller, request) : Deed();
  Farm recording = farm.Recording(deed);
  handler({.farm = is_audited ? recording : farm, .identity = identity, .caller = caller, .deed = deed});
}

std::string InviteAgent(Live& live, const Identity& identity, const std::string& name) {
  store::AddAgent(live.db, name, live.now);
  return TokenText(
      identity,
      IssueSecret(live, {.name = name, .role = v1::ROLE_JOIN, .expires_at = live.now + kMaxJoinTokenLifetime}));
}

void WriteAdminToken(Farm& farm, const Identity& identity, const fs::path& path) {
  const std::string old_text = ReadFileIfExists(path).value_or("");
  std::string old_secret = SecretIfStillOurs(old_text, identity);
  const std::string secret = farm.Write([&](Live& live) {
    if (store::FindToken(live.db, old_secret)) return old_secret;
    store::DeleteUserToken(live.db, kAdminName);
    store::Audit(live.db, live.now, store::kCoordinatorActor, "CreateToken", kAdminName, "role=admin");
    return IssueSecret(live, {.name = kAdminName, .role = v1::ROLE_ADMIN});
  });
  if (const std::string text = TokenText(identity, secret) + '\n'; text != old_text) ReplaceFile(path, text);
}

v1::JoinResponse Join(Farm& farm, const std::string& join_secret, const v1::JoinRequest& request) {
  v1::JoinResponse response;
  response.set_name(farm.Write([&](Live& live) {
    const std::optional<store::TokenRecord> joined = store::FindToken(live.db, request.secret());
    if (joined && joined->role == v1::ROLE_AGENT) return joined->name;
    const store::TokenRecord token = AuthorizeIn(live.db, join_secret, v1::ROLE_JOIN);
    if (joined || !IsHex(request.secret(), kSecretDigits)) {
      throw InvalidInput("an agent's secret is {} random lower-case hex digits", kSecretDigits);
    }
    std::string name = token.pool_number ? EnrolInPool(live, token.name, *token.pool_number) : token.name;
    if (!token.pool_number) store::DeleteToken(live.db, name, v1::ROLE_JOIN);
    store::DeleteToken(live.db, name, v1::ROLE_AGENT);
    store::Audit(live.db, live.now, token.name, "Join", name);
    store::AddToken(live.db, request.secret(), {.name = name, .role = v1::ROLE_AGENT, .created_at = live.now});
    DisconnectAgent(live, name, Unauthenticated("another host has joined as agent {}", name));
    return name;
  }));
  return response;
}

v1::AddAgentResponse AddAgent(const Call& call, const v1::AddAgentRequest& request) {
  CheckName("an agent", request.name());
  const absl::Duration lifetime = request.has_lifetime() ? FromProto(request.lifetime()) : kJoinTokenLifetime;
  if (lifetime <= absl::ZeroDuration() || lifetime > kMaxJoinTokenLifetime) {
    throw InvalidInput("a join token's lifetime is more than nothing and at most a year");
  }
  return call.farm.Write([&](Live& live) {
    CheckNameIsFree(live, request);
    const absl::Time expires_at = live.now + lifetime;
    store::TokenRecord token = {.name = request.name(), .role = v1::ROLE_JOIN, .expires_at = expires_at};
    if (request.reusable()) {
      const std::optional<store::TokenRecord> earlier = store::FindJoinToken(live.db, request.name());
      token.pool_number = earlier ? earlier->pool_number.value_or(0) : 0;
    } else {
      store::AddAgent(live.db, request.name(), live.now);
    }
    store::DeleteToken(live.db, request.name(), v1::ROLE_JOIN);
    v1::AddAgentResponse response;
    response.set_join_token(TokenText(call.identity, IssueSecret(live, token)));
    *response.mutable_expires_at() = ToProto(expires_at);
    return response;
  });
}

v1::RemoveAgentResponse RemoveAgent(const Call& call, const v1::RemoveAgentRequest& request) {
  const std::string& name = request.name();
  call.farm.Write([&](Live& live) {
    // The name may be a reusable token's. The hosts that joined with it stay.
    const Names agents = store::AgentNames(live.db);
    if (std::ranges::count(agents, name) == 0 && !store::FindJoinToken(live.db, name)) {
      throw NotFound("{}", UnknownName("agent", name, agents));
    }
    DismissAgent(live, name, Unauthenticated("{} has removed agent {}", call.caller.name, name));
  });
  return {};
}

v1::CreateTokenResponse CreateToken(const Call& call, const v1::CreateTokenRequest& request) {
  CheckName("a token", request.name());
  if (request.name() == store::kCoordinatorActor) {
    throw InvalidInput("the audit trail uses the name {} for the farm itself; choose another", request.name());
  }
  if (!IsUserRole(request.role())) {
    throw InvalidInput("a token's role is viewer, submitter or admin; for an agent, use `harrow agent add`");
  }
  return call.farm.Write([&](Live& live) {
    if (std::ranges::count(NamesOf(store::UserTokens(live.db)), request.name()) > 0) {
      throw AlreadyExists("there is a token named {0}; choose another name, or run `harrow token revoke {0}` first",
                          request.name());
    }
    v1::CreateTokenResponse response;
    response.set_token(TokenText(call.identity, IssueSecret(live, {.name = request.name(), .role = request.role()})));
    return response;
  });
}

v1::OpenDashboardResponse OpenDashboard(const Call& call, const v1::OpenDashboardRequest& /*request*/) {
  constexpr absl::Duration kLifetime = absl::Hours(24 * 30);
  constexpr int kMaxBrowsers = 100;
  const std::string& name = call.caller.name;
  if (call.caller.is_lent) {
    throw PermissionDenied("this token is only lent, and cannot be lent on; use one of your own");
  }
  return call.farm.Write([&](Live& live) {
    if (std::ranges::count(NamesOf(store::UserTokens(live.db)), name) == 0) {
      throw Unauthenticated("token {} has just been revoked", Quoted(name));
    }
    store::TrimBrowserTokens(live.db, name, kMaxBrowsers - 1);
    v1::OpenDashboardResponse response;
    response.set_url(call.identity.dashboard_url);
    response.set_secret(IssueSecret(live, {.name = name, .role = v1::ROLE_VIEWER, .expires_at = live.now + kLifetime}));
    *response.mutable_expires_at() = ToProto(live.now + kLifetime);
    return response;
  });
}

v1::ListTokensResponse ListTokens(const Call& call, const v1::ListTokensRequest& /*request*/) {
  v1::ListTokensResponse response;
  for (const store::TokenRecord& record : call.farm.Read(RevocableTokens)) {
    auto& token = *response.add_tokens();
    token.set_name(record.name);
    token.set_role(record.role);
    *token.mutable_created_at() = ToProto(record.created_at);
  }
  return response;
}

v1::RevokeTokenResponse RevokeToken(const Call& call, const v1::RevokeTokenRequest& request) {
  call.farm.Write([&](Live& live) {
    if (!store::DeleteUserToken(live.db, request.name()) &&
        !store::DeleteToken(live.db, request.name(), v1::ROLE_JOIN)) {
      throw NotFound("{}", UnknownName("token", request.name(), NamesOf(RevocableTokens(live.db))));
    }
    if (std::ranges::count(store::UserTokens(live.db), v1::ROLE_ADMIN, &store::TokenRecord::role) == 0) {
      throw FailedPrecondition(
          "that is the last admin token; first make another with `harrow token create NAME --role admin`");
    }
  });
  return {};
}

}  // namespace harrow::farm
