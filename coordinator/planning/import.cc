#include "coordinator/planning/import.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/formats/statuses.h"
#include "common/model/job_file.h"
#include "common/model/project.h"
#include "common/model/variant.h"
#include "coordinator/store/suites.h"

namespace harrow::planning {
namespace {

void CheckImportedCases(const ImportedTask& task) {
  if (task.cases().empty()) throw InvalidInput("{} has no cases; give it at least one", Quoted(task.model()));
  std::set<std::string_view> names;
  for (const v1::Case& row : task.cases()) {
    const auto is_finite = [](const auto& metric) { return std::isfinite(metric.second); };
    if (Word(row.outcome()).empty() || !std::ranges::all_of(row.metrics(), is_finite)) {
      throw InvalidInput("a case of {} has no known outcome, or a metric that is no number", Quoted(task.model()));
    }
    if (!names.insert(row.name()).second) {
      throw InvalidInput("{} has the case {} twice; keep one", Quoted(task.model()), Quoted(row.name()));
    }
  }
}

void CheckImportedTask(const ImportedTask& task) {
  CheckSuiteName(task.suite());
  CheckModelName(task.model());
  if (!task.list().empty()) CheckName("a list", task.list());
  for (const auto& [axis, value] : task.variant()) {
    CheckVariableName("an axis", axis);
    CheckAxisValue(value);
  }
  for (const auto& [path, content] : task.files()) {
    if (!IsContainedPath(path)) throw InvalidInput("the file {} would leave its folder", Quoted(path));
  }
  CheckImportedCases(task);
}

// Whether a run of the stored suite could have every one of these tasks.
bool LinesUp(const plan::SuiteSpec& stored, const std::vector<const ImportedTask*>& tasks) {
  return std::ranges::all_of(tasks, [&](const ImportedTask* task) {
    return std::ssize(task->variant()) == stored.axes_size() &&
           std::ranges::all_of(stored.axes(), [&](const auto& axis) {
             const auto value = task->variant().find(axis.name());
             return value != task->variant().end() && std::ranges::count(axis.values(), value->second) > 0;
           });
  });
}

void AddImportedStage(store::Database& db, const std::vector<const ImportedTask*>& tasks, v1::ResultFormat format,
                      NewJob& job) {
  auto& specs = job.tasks.emplace_back();
  for (const ImportedTask* task : tasks) {
    specs.push_back({FormatVariant(Sorted(task->variant())), task->model(), task->list()});
  }
  plan::StagePlan& stage = *job.record.plan.mutable_runs(0)->add_stages();
  SummarizeTasks(specs, stage);

  plan::SuiteSpec& suite = *stage.mutable_suite();
  suite.set_name(tasks.front()->suite());
  suite.set_results(format);
  for (const auto& [name, list] : Sorted(stage.matrix())) {
    auto& axis = *suite.add_axes();
    axis.set_name(name);
    *axis.mutable_values() = list.values();
  }
  const std::optional<plan::SuiteSpec> stored = store::FindSpec(db, suite.name());
  const auto metrics = stored ? Sorted(stored->lower_is_better()) : results::UsualMetrics(format);
  suite.mutable_lower_is_better()->insert(metrics.begin(), metrics.end());
  if (stored && !LinesUp(*stored, tasks)) {
    Names axes;
    for (const auto& axis : stored->axes()) axes.push_back(axis.name() + '=' + absl::StrJoin(axis.values(), "|"));
    job.warnings.push_back(fmt::format("these results are no history for runs of suite {}, whose variants have {}",
                                       suite.name(), axes.empty() ? "no axes" : absl::StrJoin(axes, " and ")));
  }
}

}  // namespace

TasksBySuite CheckedTasks(const v1::ImportJobRequest& request) {
  if (request.tasks().empty()) throw InvalidInput("there are no results to import");
  TasksBySuite suites;
  std::set<Names> seen;
  for (const ImportedTask& task : request.tasks()) {
    CheckImportedTask(task);
    if (!seen.insert({task.suite(), task.model(), FormatVariant(Sorted(task.variant()))}).second) {
      throw InvalidInput("{} is there twice in one variant; import each night by itself", Quoted(task.model()));
    }
    suites[task.suite()].push_back(&task);
  }
  return suites;
}

NewJob PlanImport(store::Database& db, const v1::ImportJobRequest& request, const TasksBySuite& suites) {
  if (request.gate() == v1::GATE_BASELINE) {
    throw InvalidInput("an import has no baseline; use `harrow compare` afterwards");
  }
  NewJob job;
  plan::JobPlan& plan = job.record.plan;
  plan.add_runs()->set_id(absl::StrJoin(KeysOf(suites), "+"));
  plan.mutable_runs(0)->set_gate(Word(request.gate()).empty() ? v1::GATE_NONE : request.gate());
  plan.set_name(request.name().empty() ? plan.runs(0).id() : request.name());
  CheckJobName(plan.name());
  plan.set_is_imported(true);
  *plan.mutable_params() = request.params();
  job.record.runs.push_back({.arch = Sorted(request.labels())["arch"]});
  for (const auto& [name, tasks] : suites) AddImportedStage(db, tasks, request.format(), job);
  return job;
}

}  // namespace harrow::planning
