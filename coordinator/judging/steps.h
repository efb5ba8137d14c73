#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "coordinator/judging/task_judge.h"
#include "coordinator/verdict/gate.h"

// A stage can have steps to take before its models are known, or in their place: it resolves its revision, discovers
// its list, and runs batches. Each is a task that is not counted, so it waits, is repeated and survives as tasks do.
namespace harrow::judging {

// Stores what follows from the steps that the stage has taken so far, and is safe to repeat. Returns the step that
// must end before any other of its tasks may start, if there is one.
std::optional<store::UncountedTask> OpenStage(store::Database& db, store::JobRecord& job, int run, int position,
                                              absl::Time now);

struct StepRuling {
  // On the step itself.
  Ruling own;
  // The plan has changed, so the stage must be opened again.
  bool has_advanced = false;
  // After a batch: the tasks that have been judged, and those that must now run by themselves.
  std::vector<std::pair<TaskId, Ruling>> judged;
  std::vector<TaskId> released;
};

// For a step whose attempt has just been stored with this report.
StepRuling JudgeStep(store::Database& db, const Criteria& criteria, const store::AttemptRecord& attempt,
                     const v1::Report& report, absl::Time now);

// Whether a stage of the run is yet to learn its revision or its list.
bool IsTakingSteps(store::Database& db, const store::JobRecord& job, int run);

// For a stage that has ended without its revision or its list: the best that its run can be, and why.
std::optional<verdict::Ending> StepProblem(store::Database& db, const plan::SuiteSpec& suite, StageId stage);

}  // namespace harrow::judging
