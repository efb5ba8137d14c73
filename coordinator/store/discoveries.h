#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "coordinator/store/history.h"
#include "harrow/storage/v1/plan.pb.h"

// What is kept of the lists that suites have discovered.
namespace harrow::store {

// What a suite last discovered with these values of the params in its `scope`.
struct LastList {
  JobId job = 0;
  storage::v1::ModelList models;
};
void PutLastList(Database& db, const std::string& suite, const Values& scope, const LastList& list);
std::optional<LastList> FindLastList(Database& db, const std::string& suite, const Values& scope);

// What says whether one stage can be held to the tests of another.
struct StageFacts {
  StageId stage = 0;
  Values scope;
  std::string branch;
  bool is_whole_list = false;
  // Only when they are read.
  JobId job = 0;
  RunOfTask run;
};
void DescribeStage(Database& db, const StageFacts& facts);
// The suite's stages in these jobs that have tasks, newest first.
std::vector<StageFacts> StagesOfSuite(Database& db, const std::string& suite, const std::set<JobId>& jobs);

}  // namespace harrow::store
