#pragma once

#include <string>
#include <vector>

#include "coordinator/store/sql/database.h"
#include "coordinator/store/sql/page.h"
#include "harrow/v1/admin.pb.h"

namespace harrow::store {

// The actor of what the farm does by itself.
inline constexpr const char* kCoordinatorActor = "coordinator";

struct AuditRecord {
  std::string actor = kCoordinatorActor;
  std::string action;
  std::string subject;
  std::string detail;
};

// In the transaction of the change itself, so that neither is stored without the other.
void Audit(Database& db, absl::Time now, const AuditRecord& record);

// The folders of all backups that were ever made.
std::vector<std::string> AuditedBackups(Database& db);
// The latest of those that people asked for.
std::vector<std::string> ManualBackups(Database& db);

// Whoever has changed something, or could have.
std::vector<std::string> PossibleActors(Database& db);

// Newest first. An empty actor matches all.
Page<v1::AuditEntry> ListAudit(Database& db, const std::string& actor, absl::Time since, int page_size,
                               const std::string& page_token);

}  // namespace harrow::store
