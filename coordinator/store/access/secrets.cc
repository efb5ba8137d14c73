#include "coordinator/store/access/secrets.h"

namespace harrow::store {

void SetSecret(Database& db, const std::string& name, const std::string& value, absl::Time now) {
  db.Execute("REPLACE INTO secrets (name, value, set_at) VALUES (?, ?, ?)", name, value, now);
}

std::optional<std::string> FindSecret(Database& db, const std::string& name) {
  return db.Find<std::string>("SELECT value FROM secrets WHERE name = ?", name);
}

std::map<std::string, absl::Time> SecretNames(Database& db) {
  std::map<std::string, absl::Time> names;
  for (Rows row = db.Query("SELECT name, set_at FROM secrets"); row.Next();) {
    row.ReadInto(names[row.Read<std::string>()]);
  }
  return names;
}

void DeleteSecret(Database& db, const std::string& name) { db.Execute("DELETE FROM secrets WHERE name = ?", name); }

}  // namespace harrow::store
