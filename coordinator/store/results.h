#pragma once

#include <string>
#include <vector>

#include "common/ids.h"
#include "coordinator/store/database.h"
#include "harrow/v1/farm.pb.h"

// What jobs have produced, in the API's shapes.
namespace harrow::store {

v1::ListResultsResponse ListResults(Database& db, JobId job, const v1::Filter& filter, int page_size,
                                    const std::string& page_token);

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
