#pragma once

#include <optional>
#include <string>
#include <vector>

#include "coordinator/store/sql/database.h"

// Secrets come in as they are, and only their hashes are stored.
namespace harrow::store {

struct TokenRecord {
  std::string name;
  v1::Role role = v1::ROLE_UNSPECIFIED;
  absl::Time created_at;
  std::optional<absl::Time> expires_at;
  // To a hook, or under its owner's name to a browser.
  bool is_lent = false;
  // The call of a hook that it was lent to. Such a token is nobody's, and goes with its call.
  std::optional<int64_t> hook_call;
  // Set in a pool's join token: the N of the last host that joined with it as NAME-N.
  std::optional<int64_t> pool_number;
  std::optional<absl::Time> last_used_at;

  bool HasExpired(absl::Time now) const { return expires_at && *expires_at < now; }
};

void AddToken(Database& db, const std::string& secret, const TokenRecord& token);
std::optional<TokenRecord> FindToken(Database& db, const std::string& secret);

// Expired or not.
std::optional<TokenRecord> FindJoinToken(Database& db, const std::string& name);
std::vector<TokenRecord> LiveJoinTokens(Database& db, absl::Time now);
void SetPoolNumber(Database& db, const std::string& name, int64_t number);

// Those of people and programs, by name, and expired or not.
std::vector<TokenRecord> UserTokens(Database& db);
void SetLastUse(Database& db, const std::string& name, absl::Time time);

// These return whether there was one.
bool DeleteUserToken(Database& db, const std::string& name);
bool DeleteToken(Database& db, const std::string& name, v1::Role role);
bool DeleteTokenWithSecret(Database& db, const std::string& secret);

// Of those that browsers were lent under this name, keeps the newest that work. DeleteUserToken takes them all.
void TrimBrowserTokens(Database& db, const std::string& name, absl::Time now, int kept);
void DeleteHookToken(Database& db, int64_t hook_call);

// Of every token that has been deleted, other than those of hooks.
Names RevokedHashes(Database& db);
void RevokeHashes(Database& db, const Names& hashes);

}  // namespace harrow::store
