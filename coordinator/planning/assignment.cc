#include "coordinator/planning/assignment.h"

#include "common/base/times.h"
#include "common/model/requirements.h"
#include "common/model/variant.h"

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

}  // namespace

v1::Assignment TaskAssignment(const plan::SuiteSpec& suite, const StageSetup& setup, const store::TaskSpec& task) {
  const Values variant = ParseVariant(task.variant);
  v1::Assignment assignment = StageAssignment(suite, setup);
  assignment.set_kind(v1::ATTEMPT_KIND_TASK);
  assignment.set_model(task.model);
  assignment.mutable_variant()->insert(variant.begin(), variant.end());
  assignment.set_results(suite.results());
  *assignment.mutable_command() = suite.command();
  const plan::Requirements asked = RequirementsOf(suite, task.model);
  *assignment.mutable_timeout() = ToProto(absl::Milliseconds(asked.timeout_ms()));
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
