#pragma once

#include <string>

#include "common/suite_file.h"
#include "coordinator/store/database.h"

namespace harrow::store {

// Makes this the suite's current version. Its lists replace those of the last push. A list that was set by hand stays,
// unless the push has one of that name with models in it.
void PushSuite(Database& db, const Suite& suite, absl::Time now);

// The suite as LoadSuite would return it after PushSuite.
Suite AsIfPushed(Database& db, Suite suite);

// Throws NotFound, with the nearest name.
Suite LoadSuite(Database& db, const std::string& name);

Names SuiteNames(Database& db);
absl::Time PushedAt(Database& db, const std::string& name);

void SetList(Database& db, const std::string& suite, const std::string& name, const Names& models);
void DeleteList(Database& db, const std::string& suite, const std::string& name);

}  // namespace harrow::store
