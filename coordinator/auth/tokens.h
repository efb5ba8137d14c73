#pragma once

#include <string>
#include <string_view>

#include "coordinator/store/access/tokens.h"

// Who is calling, and the tokens that say so.
namespace harrow::auth {

struct Caller {
  std::string name;
  v1::Role role = v1::ROLE_UNSPECIFIED;
  // To a hook or a browser.
  bool is_lent = false;
  std::optional<absl::Time> expires_at;
};

// A lent secret has its role only for the dashboard's few actions, so none can be turned into a token or run new code.
enum class Via : std::uint8_t { kApi, kDashboard };

// How to reach the farm. The first two are what a token says besides its secret.
struct Identity {
  std::string address;
  std::string authority;
  std::string dashboard_url;
};

std::string TokenText(const Identity& identity, const std::string& secret);

// The secret in an `authorization` header, which may hold a whole token.
std::string SecretIn(std::string_view authorization);

bool IsUserRole(v1::Role role);

// These throw Unauthenticated or PermissionDenied.
store::TokenRecord CheckToken(store::Database& db, const std::string& secret, v1::Role needed, Via via = Via::kApi);
Caller Authorize(store::Database& db, const std::string& secret, v1::Role needed, Via via = Via::kApi);

// Stores the token under a new secret, and returns that.
std::string IssueSecret(store::Database& db, absl::Time now, store::TokenRecord token);

// The text of a working admin token with this identity. If the old one still works, it keeps its secret.
std::string RenewAdminToken(store::Database& db, absl::Time now, const Identity& identity, std::string_view old_text);

}  // namespace harrow::auth
