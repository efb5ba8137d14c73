#include "coordinator/api/overview.h"

#include <absl/time/clock.h>

#include "coordinator/query/farm_usage.h"
#include "coordinator/query/overview.h"

namespace harrow::api {

v1::SearchFarmResponse SearchFarm(const Call& call, const v1::SearchFarmRequest& request) {
  return call.data.Read([&](store::Database& db) { return query::SearchFarm(db, request.text()); });
}

v1::ListNightliesResponse ListNightlies(const Call& call, const v1::ListNightliesRequest& /*request*/) {
  return call.data.Read(query::ListNightlies);
}

v1::GetUsageResponse GetUsage(const Call& call, const v1::GetUsageRequest& request) {
  return call.data.Read([&](store::Database& db) { return query::GetUsage(db, request, absl::Now()); });
}

}  // namespace harrow::api
