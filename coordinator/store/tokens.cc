#include "coordinator/store/tokens.h"

#include "common/base/digest.h"

namespace harrow::store {
namespace {

TokenRecord ReadToken(Rows& row) {
  TokenRecord token;
  row.ReadInto(token.name, token.role, token.created_at, token.expires_at, token.hook_call, token.pool_number);
  return token;
}

}  // namespace

void AddToken(Database& db, const std::string& secret, const TokenRecord& token) {
  db.Execute(R"(INSERT INTO tokens (hash, name, role, created_at, expires_at, hook_call, pool_number)
                VALUES (?, ?, ?, ?, ?, ?, ?))",
             Digest(secret), token.name, token.role, token.created_at, token.expires_at, token.hook_call,
             token.pool_number);
}

std::optional<TokenRecord> FindToken(Database& db, const std::string& secret) {
  Rows row = db.Query("SELECT name, role, created_at, expires_at, hook_call, pool_number FROM tokens WHERE hash = ?",
                      Digest(secret));
  return row.Next() ? std::optional(ReadToken(row)) : std::nullopt;
}

std::optional<TokenRecord> FindJoinToken(Database& db, const std::string& name) {
  Rows row = db.Query(R"(SELECT name, role, created_at, expires_at, hook_call, pool_number FROM tokens
                         WHERE name = ? AND role = 'join')",
                      name);
  return row.Next() ? std::optional(ReadToken(row)) : std::nullopt;
}

std::vector<TokenRecord> LiveJoinTokens(Database& db, absl::Time now) {
  std::vector<TokenRecord> tokens;
  Rows row = db.Query(R"(SELECT name, role, created_at, expires_at, hook_call, pool_number FROM tokens
                         WHERE role = 'join' AND expires_at > ? ORDER BY name)",
                      now);
  while (row.Next()) tokens.push_back(ReadToken(row));
  return tokens;
}

void SetPoolNumber(Database& db, const std::string& name, int64_t number) {
  db.Execute("UPDATE tokens SET pool_number = ? WHERE name = ? AND role = 'join'", number, name);
}

std::vector<TokenRecord> UserTokens(Database& db) {
  std::vector<TokenRecord> tokens;
  Rows row = db.Query(R"(SELECT name, role, created_at, expires_at, hook_call, pool_number FROM tokens
                         WHERE role NOT IN ('agent', 'join') AND expires_at IS NULL ORDER BY name)");
  while (row.Next()) tokens.push_back(ReadToken(row));
  return tokens;
}

bool DeleteUserToken(Database& db, const std::string& name) {
  return db.Execute("DELETE FROM tokens WHERE name = ? AND role NOT IN ('agent', 'join') AND hook_call IS NULL", name) >
         0;
}

void TrimBrowserTokens(Database& db, const std::string& name, int kept) {
  db.Execute(R"(DELETE FROM tokens WHERE hash IN (
                  SELECT hash FROM tokens WHERE name = ? AND role = 'viewer' AND expires_at IS NOT NULL AND hook_call IS NULL
                  ORDER BY created_at DESC LIMIT -1 OFFSET ?))",
             name, kept);
}

bool DeleteToken(Database& db, const std::string& name, v1::Role role) {
  return db.Execute("DELETE FROM tokens WHERE name = ? AND role = ?", name, role) > 0;
}

void DeleteHookToken(Database& db, int64_t hook_call) {
  db.Execute("DELETE FROM tokens WHERE hook_call = ?", hook_call);
}

}  // namespace harrow::store
