#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"
#include "coordinator/verdict/assessment.h"
#include "harrow/storage/v1/plan.pb.h"
#include "harrow/v1/farm.pb.h"

namespace harrow::store {

struct TaskSpec {
  std::string variant;
  std::string model;
  std::string list;
  // Only in a job that is being planned, and only if the model has been seen before.
  std::optional<double> expected_seconds;
  // Absent for one device to itself. By pointer, since a plan can hold millions of these.
  std::shared_ptr<const storage::v1::TaskSize> size;
  storage::v1::TaskKind kind = storage::v1::TASK_KIND_UNSPECIFIED;

  bool RunsModel() const { return kind == storage::v1::TASK_KIND_UNSPECIFIED; }
  const storage::v1::Requirements& Listed() const {
    return size ? size->listed() : storage::v1::Requirements::default_instance();
  }
};

TaskId InsertTask(Database& db, JobId job, StageId stage, const TaskSpec& task);
TaskSpec LoadTask(Database& db, TaskId task);
StageId StageOf(Database& db, TaskId task);
// By variant and model.
std::map<std::pair<std::string, std::string>, TaskId> TaskIdsOf(Database& db, StageId stage);
JobId JobOf(Database& db, TaskId task);

// What a rerun repeats, in plan order: all, or those with one of the verdicts or, if wanted, with lost cases. A stage
// that never got its list has its discover step.
std::vector<TaskSpec> TasksOf(Database& db, StageId stage, int limit = -1);
std::vector<TaskSpec> TasksJudged(Database& db, StageId stage, const std::vector<v1::Verdict>& verdicts,
                                  bool or_losing);

// What the scheduler is told of a task.
struct QueuedTask {
  TaskId id = 0;
  std::optional<double> expected_seconds;
  storage::v1::TaskSize size;
};

QueuedTask AsQueued(Database& db, TaskId task);
std::optional<QueuedTask> FirstUnfinishedTask(Database& db, StageId stage);

// The stage's unfinished tasks, in plan order: those that have had no attempt and are in no batch, and those that have.
void ForEachUnstartedTask(Database& db, StageId stage, absl::FunctionRef<void(const QueuedTask&)> visit);
std::vector<TaskId> StartedTasks(Database& db, StageId stage);

struct TaskResult {
  // The row of the attempt that decided it.
  int64_t attempt = 0;
  v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED;
  v1::Verdict verdict = v1::VERDICT_UNSPECIFIED;
  std::string message;
};

void FinishTask(Database& db, StageId stage, TaskId task, const TaskResult& result);

// For a step, or a model that is gone. These are not counted.
struct UncountedTask {
  TaskId id = 0;
  // Unspecified until it has finished.
  v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED;
  std::string message;
};
std::vector<UncountedTask> TasksOfKind(Database& db, StageId stage, storage::v1::TaskKind kind);
void FinishUncounted(Database& db, const UncountedTask& task);

// For a task with newly voided attempts. Takes back its result, and returns whether it had one.
bool ReopenTask(Database& db, TaskId task);
// Finishes every task that is left in the stage as `not_run`.
void AbandonTasks(Database& db, StageId stage, const std::string& message);
void AbandonTask(Database& db, StageId stage, TaskId task, const std::string& message);

// Adds the stage's finished tasks to `tally`.
void AddTally(Database& db, StageId stage, v1::Tally& tally);

// Adds the stage's cases to `counts`, with one case for each task that has none.
void CountCases(Database& db, StageId stage, verdict::CaseCounts& counts);
size_t CountNewFailures(Database& db, StageId stage);

}  // namespace harrow::store
