#pragma once

#include <string>
#include <vector>

#include "coordinator/store/database.h"

namespace harrow::v1 {
class ListAuditEntriesRequest;
class ListAuditEntriesResponse;
}  // namespace harrow::v1

namespace harrow::store {

// The actor of what the farm does by itself.
inline constexpr const char* kCoordinatorActor = "coordinator";

// In the transaction of the change itself, so that neither is stored without the other.
void Audit(Database& db, absl::Time now, const std::string& actor, const std::string& action,
           const std::string& subject, const std::string& detail = "");

// Whoever has changed something, or could have.
std::vector<std::string> PossibleActors(Database& db);

v1::ListAuditEntriesResponse ListAudit(Database& db, const v1::ListAuditEntriesRequest& request, int page_size);

}  // namespace harrow::store
