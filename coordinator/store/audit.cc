#include "coordinator/store/audit.h"

namespace harrow::store {

void Audit(Database& db, absl::Time now, const std::string& actor, const std::string& action,
           const std::string& subject, const std::string& detail) {
  db.Execute("INSERT INTO audit (time, actor, action, subject, detail) VALUES (?, ?, ?, ?, ?)", now, actor, action,
             subject, detail);
}

}  // namespace harrow::store
