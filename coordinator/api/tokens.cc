#include "coordinator/api/tokens.h"

#include <absl/time/clock.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/job_file.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/maintenance/revocations.h"
#include "coordinator/store/access/audit.h"
#include "coordinator/store/access/tokens.h"
#include "coordinator/store/data_directory.h"
#include "coordinator/store/job_names.h"

namespace harrow::api {
namespace {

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

std::optional<store::TokenRecord> WorkingToken(engine::Transaction& tx, const std::string& name) {
  for (store::TokenRecord& token : store::UserTokens(tx.db)) {
    if (token.name == name && !token.HasExpired(tx.now)) return std::move(token);
  }
  return std::nullopt;
}

}  // namespace

v1::CreateTokenResponse CreateToken(const Call& call, const v1::CreateTokenRequest& request) {
  CheckName("a token", request.name());
  if (request.name() == store::kCoordinatorActor) {
    throw InvalidInput("the audit trail uses the name {} for the farm itself; choose another", request.name());
  }
  if (!auth::IsUserRole(request.role())) {
    throw InvalidInput("a token's role is viewer, submitter or admin; for an agent, use `harrow agent add`");
  }
  if (request.has_lifetime() && FromProto(request.lifetime()) <= absl::ZeroDuration()) {
    throw InvalidInput("a token's lifetime is more than nothing");
  }
  return call.Write([&](engine::Transaction& tx) {
    if (WorkingToken(tx, request.name())) {
      throw AlreadyExists("there is a token named {0}; choose another name, or run `harrow token revoke {0}` first",
                          request.name());
    }
    store::DeleteUserToken(tx.db, request.name());
    store::TokenRecord token = {.name = request.name(), .role = request.role()};
    if (request.has_lifetime()) token.expires_at = tx.now + FromProto(request.lifetime());
    v1::CreateTokenResponse response;
    response.set_token(auth::TokenText(call.identity, auth::IssueSecret(tx.db, tx.now, token)));
    return response;
  });
}

v1::OpenDashboardResponse OpenDashboard(const Call& call, const v1::OpenDashboardRequest& request) {
  absl::Duration lifetime = absl::Hours(request.may_act() ? 1 : 24 * 30);
  if (request.has_lifetime()) lifetime = std::clamp(FromProto(request.lifetime()), absl::ZeroDuration(), lifetime);
  const v1::Role role = request.may_act() ? call.caller.role : v1::ROLE_VIEWER;
  constexpr int kMaxBrowsers = 100;
  const std::string& name = call.caller.name;
  // A link stays in the browser's history, so the tab that opens one that acts trades its secret for another.
  const bool is_trade = call.caller.is_lent && role != v1::ROLE_VIEWER;
  if (call.caller.is_lent && !is_trade) {
    throw PermissionDenied("this token is only lent, and cannot be lent on; use one of your own");
  }
  return call.Write([&](engine::Transaction& tx) {
    if (!WorkingToken(tx, name)) throw Unauthenticated("token {} has just been revoked", Quoted(name));
    if (is_trade && !store::DeleteTokenWithSecret(tx.db, call.caller_secret)) {
      throw Unauthenticated("this link has just been used; get another from `harrow dashboard --act`");
    }
    const absl::Time expires_at = std::min(tx.now + lifetime, call.caller.expires_at.value_or(absl::InfiniteFuture()));
    store::TrimBrowserTokens(tx.db, name, tx.now, kMaxBrowsers - 1);
    v1::OpenDashboardResponse response;
    response.set_url(call.identity.dashboard_url);
    response.set_secret(
        auth::IssueSecret(tx.db, tx.now, {.name = name, .role = role, .expires_at = expires_at, .is_lent = true}));
    *response.mutable_expires_at() = ToProto(expires_at);
    return response;
  });
}

v1::GetCallerResponse GetCaller(const Call& call, const v1::GetCallerRequest& /*request*/) {
  v1::GetCallerResponse response;
  response.set_name(call.caller.name);
  response.set_role(call.caller.role);
  response.set_is_lent(call.caller.is_lent);
  if (call.caller.expires_at) *response.mutable_expires_at() = ToProto(*call.caller.expires_at);
  return response;
}

v1::ListTokensResponse ListTokens(const Call& call, const v1::ListTokensRequest& /*request*/) {
  v1::ListTokensResponse response;
  call.data.Read([&](store::Database& db) {
    for (const store::TokenRecord& record : RevocableTokens(db)) {
      auto& token = *response.add_tokens();
      token.set_name(record.name);
      token.set_role(record.role);
      *token.mutable_created_at() = ToProto(record.created_at);
      if (record.expires_at) *token.mutable_expires_at() = ToProto(*record.expires_at);
      if (!auth::IsUserRole(record.role)) continue;
      if (const auto use = call.token_uses.LastOf(record)) *token.mutable_last_used_at() = ToProto(*use);
      for (const std::string& name : store::TrustedNamesOf(db, record.name)) token.add_job_names(name);
    }
  });
  return response;
}

v1::TrustTokenResponse TrustToken(const Call& call, const v1::TrustTokenRequest& request) {
  constexpr int kMaxNames = 100;
  if (request.job_names_size() > kMaxNames) {
    throw InvalidInput("a token is trusted with at most {} names; let * stand for what differs", kMaxNames);
  }
  for (const std::string& name : request.job_names()) CheckJobName(name);
  call.Write([&](engine::Transaction& tx) {
    // A revoked token's jobs still count, so its names can still be taken away.
    const Names tokens = NamesOf(store::UserTokens(tx.db));
    if (std::ranges::count(tokens, request.name()) == 0 && store::TrustedNamesOf(tx.db, request.name()).empty()) {
      throw NotFound("{}", UnknownName("token", request.name(), tokens));
    }
    store::SetTrustedNames(tx.db, request.name(), {request.job_names().begin(), request.job_names().end()});
  });
  return {};
}

v1::RevokeTokenResponse RevokeToken(const Call& call, const v1::RevokeTokenRequest& request) {
  call.Write([&](engine::Transaction& tx) {
    if (!store::DeleteUserToken(tx.db, request.name()) && !store::DeleteToken(tx.db, request.name(), v1::ROLE_JOIN)) {
      throw NotFound("{}", UnknownName("token", request.name(), NamesOf(RevocableTokens(tx.db))));
    }
    const auto is_admin = [&](const auto& token) { return token.role == v1::ROLE_ADMIN && !token.HasExpired(tx.now); };
    if (std::ranges::none_of(store::UserTokens(tx.db), is_admin)) {
      throw FailedPrecondition(
          "that is the last admin token; first make another with `harrow token create NAME --role admin`");
    }
  });
  maintenance::RecordRevocations(call.chores);
  return {};
}

void WriteAdminToken(Farm& farm, const auth::Identity& identity) {
  const fs::path path = farm.data.path() / store::kAdminTokenFile;
  const std::string old_text = ReadFileIfExists(path).value_or("");
  const std::string text = farm.engine.Write([&](engine::Transaction& tx) {
    return auth::RenewAdminToken(tx.db, tx.now, identity, old_text);
  }) + '\n';
  if (text != old_text) ReplaceFile(path, text);
}

}  // namespace harrow::api
