#pragma once

#include <map>
#include <optional>
#include <string>

#include "coordinator/store/sql/database.h"

namespace harrow::store {

void SetSecret(Database& db, const std::string& name, const std::string& value, absl::Time now);
std::optional<std::string> FindSecret(Database& db, const std::string& name);
// When each was set.
std::map<std::string, absl::Time> SecretNames(Database& db);
void DeleteSecret(Database& db, const std::string& name);

}  // namespace harrow::store
