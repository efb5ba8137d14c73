#pragma once

#include <string>

#include "coordinator/store/sql/database.h"
#include "harrow/v1/overview.pb.h"

// The ways into a farm for somebody who has no job's number at hand.
namespace harrow::query {

v1::SearchFarmResponse SearchFarm(store::Database& db, const std::string& typed);
v1::ListNightliesResponse ListNightlies(store::Database& db);

}  // namespace harrow::query
