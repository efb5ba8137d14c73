#include "coordinator/planning/assignment.h"

#include <algorithm>

#include "common/base/times.h"
#include "common/model/requirements.h"
#include "common/model/variant.h"
#include "coordinator/store/batches.h"

namespace harrow::planning {
namespace {

v1::Assignment StageAssignment(const plan::SuiteSpec& suite, const StageSetup& setup) {
  v1::Assignment assignment;
  assignment.set_suite(suite.name());
  assignment.set_suite_version(suite.version());
  assignment.set_environment(setup.environment);
  assignment.set_image(setup.image);
  assignment.set_is_unconfined(suite.is_unconfined());
  assignment.mutable_params()->insert(setup.params.begin(), setup.params.end());
  assignment.mutable_inputs()->Add(setup.inputs.begin(), setup.inputs.end());
  *assignment.mutable_artifact_patterns() = suite.artifacts();
  for (const std::string& name : suite.secrets()) (*assignment.mutable_secrets())[name] = "";
  return assignment;
}

// It is about the whole stage, and only its exit code and its answer count.
v1::Assignment StepAssignment(const plan::SuiteSpec& suite, const StageSetup& setup, plan::TaskKind kind) {
  constexpr absl::Duration kResolveTimeout = absl::Minutes(30);
  v1::Assignment assignment = StageAssignment(suite, setup);
  assignment.set_kind(AttemptKindOf(kind));
  assignment.set_results(v1::RESULT_FORMAT_EXIT_CODE);
  if (kind == plan::TASK_KIND_DISCOVER) {
    *assignment.mutable_command() = suite.discover().command();
    *assignment.mutable_timeout() = suite.discover().timeout();
  } else {
    *assignment.mutable_command() = suite.source().resolve();
    *assignment.mutable_timeout() = ToProto(kResolveTimeout);
    assignment.clear_environment();
  }
  return assignment;
}

}  // namespace

v1::AttemptKind AttemptKindOf(plan::TaskKind kind) {
  switch (kind) {
    case plan::TASK_KIND_RESOLVE: return v1::ATTEMPT_KIND_RESOLVE;
    case plan::TASK_KIND_DISCOVER: return v1::ATTEMPT_KIND_DISCOVER;
    case plan::TASK_KIND_BATCH: return v1::ATTEMPT_KIND_BATCH;
    default: return v1::ATTEMPT_KIND_TASK;
  }
}

v1::Assignment TaskAssignment(store::Database& db, const plan::SuiteSpec& suite, const StageSetup& setup, TaskId id,
                              const Names& chosen_cases) {
  const store::TaskSpec task = store::LoadTask(db, id);
  if (task.kind == plan::TASK_KIND_RESOLVE || task.kind == plan::TASK_KIND_DISCOVER) {
    return StepAssignment(suite, setup, task.kind);
  }
  const Values variant = ParseVariant(task.variant);
  v1::Assignment assignment = StageAssignment(suite, setup);
  assignment.set_kind(AttemptKindOf(task.kind));
  assignment.mutable_variant()->insert(variant.begin(), variant.end());
  assignment.set_results(suite.results());
  *assignment.mutable_command() = suite.command();
  if (task.kind == plan::TASK_KIND_BATCH) {
    for (store::BatchPart& part : store::PartsOf(db, id)) *assignment.add_selections() = std::move(part.selection);
  } else {
    assignment.set_model(task.model);
  }
  if (task.RunsModel() && suite.selects() != plan::SuiteSpec::SELECTS_UNSPECIFIED) {
    v1::Selection& selection = *assignment.add_selections();
    selection.set_model(task.model);
    selection.mutable_cases()->Add(chosen_cases.begin(), chosen_cases.end());
  }
  // A batch's models all ask for the same, and each is held to its own time afterwards.
  const plan::Requirements asked =
      RequirementsOf(suite, task.RunsModel() ? task.model : assignment.selections(0).model(), task.Listed());
  *assignment.mutable_timeout() =
      ToProto(absl::Milliseconds(asked.timeout_ms()) * std::max(1, assignment.selections_size()));
  assignment.set_memory_limit_bytes(asked.memory_limit_bytes());
  if (suite.has_no_output_timeout()) *assignment.mutable_no_output_timeout() = suite.no_output_timeout();
  return assignment;
}

v1::Assignment PrepareAssignment(const plan::SuiteSpec& suite, const StageSetup& setup) {
  v1::Assignment assignment = StageAssignment(suite, setup);
  assignment.set_kind(v1::ATTEMPT_KIND_PREPARE);
  assignment.set_results(v1::RESULT_FORMAT_EXIT_CODE);
  *assignment.mutable_command() = suite.prepare().command();
  *assignment.mutable_timeout() = suite.prepare().timeout();
  return assignment;
}

}  // namespace harrow::planning
