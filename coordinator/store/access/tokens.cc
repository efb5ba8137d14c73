#include "coordinator/store/access/tokens.h"

#include "common/base/digest.h"

namespace harrow::store {
namespace {

template <typename... Args>
std::vector<TokenRecord> TokensWhere(Database& db, const std::string& condition, const Args&... args) {
  std::vector<TokenRecord> tokens;
  Rows row = db.Query(
      "SELECT name, role, created_at, expires_at, is_lent, hook_call, pool_number, last_used_at FROM tokens WHERE " +
          condition + " ORDER BY name",
      args...);
  while (row.Next()) {
    TokenRecord& t = tokens.emplace_back();
    row.ReadInto(t.name, t.role, t.created_at, t.expires_at, t.is_lent, t.hook_call, t.pool_number, t.last_used_at);
  }
  return tokens;
}

std::optional<TokenRecord> OnlyToken(std::vector<TokenRecord> tokens) {
  return tokens.empty() ? std::nullopt : std::optional(std::move(tokens.front()));
}

}  // namespace

void AddToken(Database& db, const std::string& secret, const TokenRecord& token) {
  db.Execute(R"(INSERT INTO tokens (hash, name, role, created_at, expires_at, is_lent, hook_call, pool_number)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?))",
             Digest(secret), token.name, token.role, token.created_at, token.expires_at, token.is_lent, token.hook_call,
             token.pool_number);
}

std::optional<TokenRecord> FindToken(Database& db, const std::string& secret) {
  return OnlyToken(TokensWhere(db, "hash = ?", Digest(secret)));
}

std::optional<TokenRecord> FindJoinToken(Database& db, const std::string& name) {
  return OnlyToken(TokensWhere(db, "name = ? AND role = 'join'", name));
}

std::vector<TokenRecord> LiveJoinTokens(Database& db, absl::Time now) {
  return TokensWhere(db, "role = 'join' AND expires_at > ?", now);
}

void SetPoolNumber(Database& db, const std::string& name, int64_t number) {
  db.Execute("UPDATE tokens SET pool_number = ? WHERE name = ? AND role = 'join'", number, name);
}

std::vector<TokenRecord> UserTokens(Database& db) {
  return TokensWhere(db, "role NOT IN ('agent', 'join') AND NOT is_lent");
}

void SetLastUse(Database& db, const std::string& name, absl::Time time) {
  db.Execute("UPDATE tokens SET last_used_at = ? WHERE name = ? AND role NOT IN ('agent', 'join') AND NOT is_lent",
             time, name);
}

bool DeleteUserToken(Database& db, const std::string& name) {
  return db.Execute("DELETE FROM tokens WHERE name = ? AND role NOT IN ('agent', 'join') AND hook_call IS NULL", name) >
         0;
}

void TrimBrowserTokens(Database& db, const std::string& name, absl::Time now, int kept) {
  db.Execute(R"(DELETE FROM tokens WHERE hash IN (
                  SELECT hash FROM tokens WHERE name = ? AND is_lent AND hook_call IS NULL
                  ORDER BY expires_at < ?, created_at DESC LIMIT -1 OFFSET ?))",
             name, now, kept);
}

bool DeleteToken(Database& db, const std::string& name, v1::Role role) {
  return db.Execute("DELETE FROM tokens WHERE name = ? AND role = ?", name, role) > 0;
}

bool DeleteTokenWithSecret(Database& db, const std::string& secret) {
  return db.Execute("DELETE FROM tokens WHERE hash = ?", Digest(secret)) > 0;
}

Names RevokedHashes(Database& db) { return db.Column<std::string>("SELECT hash FROM revoked_tokens"); }

void RevokeHashes(Database& db, const Names& hashes) {
  db.Execute("DELETE FROM tokens WHERE hash IN (SELECT value FROM json_each(?))", hashes);
  db.Execute("INSERT OR IGNORE INTO revoked_tokens SELECT value FROM json_each(?)", hashes);
}

void DeleteHookToken(Database& db, int64_t hook_call) {
  db.Execute("DELETE FROM tokens WHERE hook_call = ?", hook_call);
}

}  // namespace harrow::store
