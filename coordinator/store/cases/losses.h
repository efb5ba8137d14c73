#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"
#include "coordinator/store/sql/page.h"
#include "coordinator/verdict/lost_case.h"
#include "harrow/v1/job.pb.h"

// The cases that tasks have lost, and those whose loss somebody has accepted.
namespace harrow::store {

void PutLostCases(Database& db, TaskId task, const std::vector<verdict::LostCase>& cases);
std::vector<verdict::LostCase> LostCasesOf(Database& db, TaskId task);
void PutNewCases(Database& db, RunId run, TaskId task, const Names& names);
// Undoes both.
void ForgetLosses(Database& db, TaskId task);

struct CaseOfRun {
  TaskId task = 0;
  std::string variant;
  std::string name;
};
// The lost cases that are not skipped.
std::vector<CaseOfRun> GoneCasesOf(Database& db, RunId run);
std::vector<CaseOfRun> NewCasesOf(Database& db, RunId run);
void DeleteLostCase(Database& db, const CaseOfRun& found);
void DeleteNewCases(Database& db, RunId run);

verdict::LossCounts CountLosses(Database& db, RunId run);

// These three see the runs that have ended: until then, a case may turn up in another task.
Page<v1::Result> ListLostCases(Database& db, JobId job, const v1::Filter& filter, int page_size,
                               const std::string& page_token);
size_t CountLostCases(Database& db, JobId job, const v1::Filter& filter);
// For the later jobs of its name that come from this token, or with an empty one, for all.
void AcceptLostCases(Database& db, JobId job, const v1::Filter& filter, const std::string& token);

// By case: the latest job whose loss of it is accepted for this token.
std::unordered_map<std::string, JobId> AcceptedLosses(Database& db, const std::string& job_name,
                                                      const std::string& suite, const std::string& model,
                                                      const std::string& variant, const std::string& token);

}  // namespace harrow::store
