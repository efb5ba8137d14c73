#pragma once

#include <optional>
#include <string>
#include <vector>

#include "coordinator/store/jobs.h"

// What follows from a job's plan and the handoffs of its runs.
namespace harrow::planning {

// What a suite's `source` is asked for: a branch, a tag or a commit.
struct Revision {
  std::string repository;
  std::string name;

  // In the plan's `commits`.
  std::string Key() const { return repository + ' ' + name; }
};

struct StageSetup {
  Values params;
  // Those of its needs.
  Values outputs;
  // Paths start with the id of the run that made them.
  std::vector<v1::Artifact> inputs;
  // Those of them that choose the suite's tests, and are set.
  Values scope;
  Revision revision;
  // The name of that. Empty for the trunk, and for a commit.
  std::string branch;
  // Until the commit is known that its `source` names: its key in the plan's `commits`.
  std::string unresolved;
  // Names what `prepare` builds. Empty if the suite has none, and while it is unresolved.
  std::string environment;
  // Empty to run on the host itself.
  std::string image;
};

// `run` and `stage` are positions in the plan. The setup is final once the run's needs have passed.
StageSetup SetUpStage(const store::JobRecord& job, int run, int stage);

// All that it takes to run a stage's tasks, also long after its job has ended.
struct StageCode {
  JobId job = 0;
  // Its position in the plan.
  int run = 0;
  plan::SuiteSpec suite;
  StageSetup setup;

  // In all but their inputs.
  bool IsLike(const StageCode& other) const {
    return suite.version() == other.suite.version() && setup.params == other.setup.params &&
           setup.image == other.setup.image;
  }
};
// With the digest that its job had for an image. Absent if the job has been deleted.
std::optional<StageCode> CodeOf(store::Database& db, StageId stage);

// The records of the runs that this one needs, each with its id.
std::vector<std::pair<std::string, const store::RunRecord*>> NeedsOf(const store::JobRecord& job, int run);

// Those, and the needs of the run that it is measured against.
std::vector<std::pair<std::string, const store::RunRecord*>> PrerequisitesOf(const store::JobRecord& job, int run);
bool HavePrerequisitesPassed(const store::JobRecord& job, int run);

// The position of the run that this one is measured against.
std::optional<int> OldSideOf(const plan::JobPlan& job, int run);
// An old side's tasks run in turns with those of the runs that are measured against it, so it starts what is left only
// once those have ended. This is one that has not.
std::optional<std::string> RunTakingTurnsWith(const store::JobRecord& job, int run);

// Whether its stages can have tasks that run no model.
bool HasSteps(const plan::SuiteSpec& suite);

bool IsNeeded(const plan::JobPlan& job, int run);

// Whether its gate is `baseline`, and no job could serve as one.
bool LacksBaseline(const plan::RunPlan& run);
v1::Gate GateInForce(const plan::JobPlan& job, int run);
uint32_t TaskCount(const plan::RunPlan& run);

// Infinite if the job has none.
absl::Duration TimeoutOf(const plan::JobPlan& job);

}  // namespace harrow::planning
