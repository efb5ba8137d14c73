#pragma once

#include <string>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/store/database.h"
#include "harrow/v1/farm.pb.h"

// What jobs have produced, in the API's shapes.
namespace harrow::store {

v1::ListTasksResponse ListTasks(Database& db, JobId job, int page_size, const std::string& page_token);
v1::ListResultsResponse ListResults(Database& db, JobId job, const v1::Filter& filter, int page_size,
                                    const std::string& page_token);

struct TaskResults {
  TaskId task = 0;
  // At least one.
  std::vector<v1::Result> results;
};
std::vector<TaskResults> ResultsByTask(Database& db, JobId job, const v1::Filter& filter);
std::vector<v1::Result> FailedOrFlaky(Database& db, TaskId task);
// The unnamed case is always there: a task without one stands in for it.
std::optional<v1::Result> ResultOf(Database& db, TaskId task, const std::string& case_name);

v1::ListAttemptsResponse ListAttempts(Database& db, JobId job, const v1::Filter& filter, v1::AttemptKind kind,
                                      int page_size, const std::string& page_token);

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

// The number in a page token, or `first` for no token.
int64_t PagePosition(std::string_view token, int64_t first);

}  // namespace harrow::store
