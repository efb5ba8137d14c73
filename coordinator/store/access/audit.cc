#include "coordinator/store/access/audit.h"

#include <limits>

#include "common/base/times.h"

namespace harrow::store {

void Audit(Database& db, absl::Time now, const AuditRecord& record) {
  db.Execute("INSERT INTO audit (time, actor, action, subject, detail) VALUES (?, ?, ?, ?, ?)", now, record.actor,
             record.action, record.subject, record.detail);
}

std::vector<std::string> AuditedBackups(Database& db) {
  return db.Column<std::string>("SELECT subject FROM audit WHERE action = 'CreateBackup'");
}

std::vector<std::string> ManualBackups(Database& db) {
  return db.Column<std::string>(R"(SELECT subject FROM audit INDEXED BY audited_backups
                                   WHERE action = 'CreateBackup' AND actor != ? ORDER BY id DESC LIMIT 50)",
                                kCoordinatorActor);
}

std::vector<std::string> PossibleActors(Database& db) {
  return db.Column<std::string>(
      "SELECT actor FROM audit UNION SELECT name FROM tokens UNION SELECT subject FROM audit WHERE action = "
      "'CreateToken'");
}

Page<v1::AuditEntry> ListAudit(Database& db, const std::string& actor, absl::Time since, int page_size,
                               const std::string& page_token) {
  Page<v1::AuditEntry> page;
  PageBudget budget(page_size);
  Rows row = db.Query(R"(SELECT id, time, actor, action, subject, detail FROM audit
                         WHERE id <= ?1 AND (?2 = '' OR actor = ?2) AND time >= ?3 ORDER BY id DESC)",
                      PagePosition(page_token, std::numeric_limits<int64_t>::max()), actor, since);
  while (row.Next()) {
    const auto id = row.Read<int64_t>();
    if (budget.IsSpent()) {
      page.next_token = std::to_string(id);
      break;
    }
    v1::AuditEntry& entry = *page.rows.Add();
    *entry.mutable_time() = ToProto(row.Read<absl::Time>());
    row.ReadInto(*entry.mutable_actor(), *entry.mutable_action(), *entry.mutable_subject(), *entry.mutable_detail());
    budget.Spend(entry);
  }
  return page;
}

}  // namespace harrow::store
