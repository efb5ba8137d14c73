#include "coordinator/store/audit.h"

#include <limits>

#include "common/base/times.h"
#include "coordinator/store/filter.h"
#include "coordinator/store/results.h"
#include "harrow/v1/admin.pb.h"

namespace harrow::store {

void Audit(Database& db, absl::Time now, const std::string& actor, const std::string& action,
           const std::string& subject, const std::string& detail) {
  db.Execute("INSERT INTO audit (time, actor, action, subject, detail) VALUES (?, ?, ?, ?, ?)", now, actor, action,
             subject, detail);
}

std::vector<std::string> PossibleActors(Database& db) {
  return db.Column<std::string>(
      "SELECT actor FROM audit UNION SELECT name FROM tokens UNION SELECT subject FROM audit WHERE action = "
      "'CreateToken'");
}

v1::ListAuditEntriesResponse ListAudit(Database& db, const v1::ListAuditEntriesRequest& request, int page_size) {
  v1::ListAuditEntriesResponse page;
  PageBudget budget(page_size);
  Rows row = db.Query(R"(SELECT id, time, actor, action, subject, detail FROM audit
                         WHERE id <= ?1 AND (?2 = '' OR actor = ?2) AND time >= ?3 ORDER BY id DESC)",
                      PagePosition(request.page_token(), std::numeric_limits<int64_t>::max()), request.actor(),
                      FromProto(request.since()));
  while (row.Next()) {
    const auto id = row.Read<int64_t>();
    if (budget.IsSpent()) {
      page.set_next_page_token(std::to_string(id));
      break;
    }
    v1::AuditEntry& entry = *page.add_entries();
    *entry.mutable_time() = ToProto(row.Read<absl::Time>());
    row.ReadInto(*entry.mutable_actor(), *entry.mutable_action(), *entry.mutable_subject(), *entry.mutable_detail());
    budget.Spend(entry);
  }
  return page;
}

}  // namespace harrow::store
