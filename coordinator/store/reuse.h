#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"

// Stages with one key can stand in for each other. A stage gets its key when its tasks may start.
namespace harrow::store {

bool HasReuseKey(Database& db, StageId stage);
void SetReuseKey(Database& db, StageId stage, const std::string& key);

struct KeyedStage {
  StageId stage = 0;
  JobId job = 0;
  // The job that really ran it.
  JobId origin = 0;
};
// Those whose runs have not ended.
std::vector<KeyedStage> OpenStagesWithKey(Database& db, const std::string& key);
// Whether it has an attempt that has not ended.
bool IsUnderWay(Database& db, const KeyedStage& stage);
// The latest whose run has passed, and whose artifacts are all still kept.
std::optional<KeyedStage> PassedStageWithKey(Database& db, const std::string& key);

// The row of the attempt that decided the task, if that was a plain pass.
std::optional<int64_t> PlainPassOf(Database& db, TaskId task);
// As they were reported.
void CopyCasesAndArtifacts(Database& db, int64_t from_attempt, int64_t to_attempt);

void SetReusedJob(Database& db, StageId stage, JobId job);
// For any of the run's stages.
std::optional<JobId> JobReusedBy(Database& db, RunId run);

}  // namespace harrow::store
