#include "coordinator/api/audit.h"

#include <algorithm>

#include "common/base/times.h"
#include "coordinator/query/filters.h"
#include "coordinator/store/access/audit.h"

namespace harrow::api {
namespace {

// For a misspelt name, an empty answer would look like good news.
void CheckActor(store::Database& db, const std::string& actor) {
  const Names actors = store::PossibleActors(db);
  if (std::ranges::count(actors, actor) == 0) throw NotFound("{}", UnknownName("actor", actor, actors));
}

}  // namespace

v1::ListAuditEntriesResponse ListAuditEntries(const Call& call, const v1::ListAuditEntriesRequest& request) {
  auto page = call.data.Read([&](store::Database& db) {
    if (!request.actor().empty()) CheckActor(db, request.actor());
    return store::ListAudit(db, request.actor(), FromProto(request.since()), query::PageSize(request.page_size()),
                            request.page_token());
  });
  v1::ListAuditEntriesResponse response;
  *response.mutable_entries() = std::move(page.rows);
  response.set_next_page_token(page.next_token);
  return response;
}

}  // namespace harrow::api
