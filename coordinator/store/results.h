#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"
#include "coordinator/store/sql/page.h"
#include "harrow/v1/farm.pb.h"

// What jobs have produced.
namespace harrow::store {

Page<v1::Task> ListTasks(Database& db, JobId job, int page_size, const std::string& page_token);
Page<v1::Result> ListResults(Database& db, JobId job, const v1::Filter& filter, int page_size,
                             const std::string& page_token, bool only_suspects = false);

struct TaskResults {
  TaskId task = 0;
  // At least one.
  std::vector<v1::Result> results;
};
std::vector<TaskResults> ResultsByTask(Database& db, JobId job, const v1::Filter& filter);
std::vector<v1::Result> FailedOrFlaky(Database& db, TaskId task);
// The unnamed case is always there: a task without one stands in for it.
std::optional<v1::Result> ResultOf(Database& db, TaskId task, const std::string& case_name);
// By case, in one pass over the task. If it has none of them, this has the task as a whole.
std::map<std::string, v1::Result> ResultsOf(Database& db, TaskId task, const Names& case_names);

Page<v1::Attempt> ListAttempts(Database& db, JobId job, const v1::Filter& filter, v1::AttemptKind kind, int page_size,
                               const std::string& page_token);

std::vector<v1::Attempt> RunningAttempts(Database& db, JobId job);

bool HasModel(Database& db, JobId job, const std::string& model);
Names ModelsOf(Database& db, JobId job);

std::vector<v1::Host> HostsOf(Database& db, JobId job);

// From the attempts that decided the stage's tasks. Where two tasks set one output, the later in the plan wins.
Values OutputsOf(Database& db, StageId stage);

struct TaskArtifact {
  std::string variant;
  std::string model;
  v1::Artifact artifact;
};
std::vector<TaskArtifact> ArtifactsOf(Database& db, StageId stage);

bool IsArtifact(Database& db, const std::string& digest);
// Whether any attempt found a secret in it.
bool IsWithheld(Database& db, const std::string& digest);

}  // namespace harrow::store
