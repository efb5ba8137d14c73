#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"

// The commits, models and cases of the jobs that have ended, each model and case only once.
namespace harrow::store {

struct KnownName {
  std::string suite;
  std::string model;
  // Empty for the model itself.
  std::string case_name;
};

// The newest that has ended.
std::optional<JobId> NextJobToIndex(Database& db);
// Those of the job that are not known yet.
std::vector<KnownName> NewNamesOf(Database& db, JobId job);
void AddKnownName(Database& db, JobId job, const KnownName& name);
void AddKnownCommit(Database& db, JobId job, const std::string& commit);
void MarkIndexed(Database& db, JobId job);

// Those that contain the text, the shortest first.
std::vector<KnownName> ModelsContaining(Database& db, const std::string& text, int limit);
std::vector<KnownName> CasesContaining(Database& db, const std::string& text, int limit);
Names AgentsContaining(Database& db, const std::string& text, int limit);
// Newest first, and one for each job.
std::vector<std::pair<JobId, std::string>> CommitsContaining(Database& db, const std::string& text, int limit);

}  // namespace harrow::store
