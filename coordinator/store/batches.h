#pragma once

#include <string>
#include <vector>

#include "coordinator/store/tasks.h"
#include "harrow/v1/agent.pb.h"

// The steps that run several tasks in one process, or one task in several.
namespace harrow::store {

struct BatchPart {
  TaskId task = 0;
  v1::Selection selection;
};

// From then on its tasks do not start by themselves, until they are released.
void InsertBatch(Database& db, JobId job, StageId stage, const TaskSpec& batch, const std::vector<BatchPart>& parts);
void ReleaseFromBatches(Database& db, TaskId task);

std::vector<BatchPart> PartsOf(Database& db, TaskId batch);
std::vector<UncountedTask> BatchesOf(Database& db, TaskId task);

void MarkUnsplittable(Database& db, JobId job, const std::string& suite, const std::string& model);
bool IsUnsplittable(Database& db, const std::string& suite, const std::string& model);

}  // namespace harrow::store
