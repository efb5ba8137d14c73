#pragma once

#include <string>

#include "common/model/suite_file.h"
#include "coordinator/store/sql/database.h"

namespace harrow::store {

// Makes this the suite's current version. Its lists replace those of the last push. A list that was set by hand stays,
// also in place of a pushed one of its name.
void PushSuite(Database& db, const Suite& suite, absl::Time now);

// Stores a suite that comes with the coordinator, unless one of its name was pushed, or it is there already.
void PutBuiltInSuite(Database& db, const Suite& suite, absl::Time now);
bool IsBuiltIn(Database& db, const std::string& name);

// What its pusher may not expect: that it replaces another version, and which of its lists will not be used.
Names PushWarnings(Database& db, const Suite& suite);

// The suite as LoadSuite would return it after PushSuite.
Suite AsIfPushed(Database& db, Suite suite);

std::optional<plan::SuiteSpec> FindSpec(Database& db, const std::string& name);
// Throws NotFound, with the nearest name.
Suite LoadSuite(Database& db, const std::string& name);

Names SuiteNames(Database& db);
absl::Time PushedAt(Database& db, const std::string& name);

void SetList(Database& db, const std::string& suite, const std::string& name, const Names& models);
void DeleteList(Database& db, const std::string& suite, const std::string& name);

}  // namespace harrow::store
