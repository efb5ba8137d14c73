#include "coordinator/auth/tokens.h"

#include <absl/time/clock.h>

#include "common/base/random.h"
#include "common/base/text.h"
#include "common/rpc/token.h"
#include "coordinator/store/access/audit.h"

namespace harrow::auth {
namespace {

constexpr const char* kAdminName = "admin";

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

bool IsUserRole(v1::Role role) { return role >= v1::ROLE_VIEWER && role <= v1::ROLE_ADMIN; }

store::TokenRecord CheckToken(store::Database& db, const std::string& secret, v1::Role needed, Via via) {
  const char* remedy = IsUserRole(needed) ? "ask an admin for a new one from `harrow token create`"
                                          : "get a new join token from `harrow agent add NAME`";
  if (secret.empty()) throw Unauthenticated("the call has no token; send the header `authorization: Bearer TOKEN`");
  std::optional<store::TokenRecord> token = store::FindToken(db, secret);
  if (!token) throw Unauthenticated("the token is unknown, revoked or used up; {}", remedy);
  if (token->is_lent) {
    remedy = needed == v1::ROLE_VIEWER ? "sign in again" : "it is only lent, so use a token of your own";
    if (via == Via::kApi) token->role = v1::ROLE_VIEWER;
  }
  if (token->HasExpired(absl::Now())) throw Unauthenticated("the token has expired; {}", remedy);
  const bool outranks = IsUserRole(token->role) && IsUserRole(needed) && token->role > needed;
  if (token->role != needed && !outranks) {
    throw PermissionDenied("this takes the role {}, and token {} has the role {}; {}", Word(needed),
                           Quoted(token->name), Word(token->role), remedy);
  }
  return std::move(*token);
}

Caller Authorize(store::Database& db, const std::string& secret, v1::Role needed, Via via) {
  const store::TokenRecord token = CheckToken(db, secret, needed, via);
  return {.name = token.name, .role = token.role, .is_lent = token.is_lent, .expires_at = token.expires_at};
}

std::string IssueSecret(store::Database& db, absl::Time now, store::TokenRecord token) {
  std::string secret = RandomHex(kSecretDigits);
  token.created_at = now;
  store::AddToken(db, secret, token);
  return secret;
}

std::string RenewAdminToken(store::Database& db, absl::Time now, const Identity& identity, std::string_view old_text) {
  const std::string old_secret = SecretIfStillOurs(old_text, identity);
  if (store::FindToken(db, old_secret)) return TokenText(identity, old_secret);
  store::DeleteUserToken(db, kAdminName);
  store::Audit(db, now, {.action = "CreateToken", .subject = kAdminName, .detail = "role=admin"});
  return TokenText(identity, IssueSecret(db, now, {.name = kAdminName, .role = v1::ROLE_ADMIN}));
}

}  // namespace harrow::auth
