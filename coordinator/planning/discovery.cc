#include "coordinator/planning/discovery.h"

#include <algorithm>
#include <set>

#include "common/base/error.h"
#include "coordinator/planning/estimates.h"
#include "coordinator/planning/stage.h"
#include "coordinator/store/discoveries.h"

namespace harrow::planning {
namespace {

// Null if its line asks for nothing.
std::shared_ptr<const plan::TaskSize> ListedSize(const v1::ListedModel& listed) {
  if (!listed.has_devices() && !listed.has_timeout_ms()) return nullptr;
  auto size = std::make_shared<plan::TaskSize>();
  if (listed.has_devices()) size->mutable_listed()->set_devices(std::max(listed.devices(), 1U));
  if (listed.has_timeout_ms()) size->mutable_listed()->set_timeout_ms(listed.timeout_ms());
  return size;
}

}  // namespace

bool IsWanted(const plan::StagePlan::Discovery& discovery, const std::string& model) {
  return (discovery.models().empty() || std::ranges::binary_search(discovery.models(), model)) &&
         !std::ranges::binary_search(discovery.exclude(), model);
}

std::vector<store::TaskSpec> TasksOfList(const plan::StagePlan::Discovery& discovery, const plan::ModelList& list) {
  std::vector<store::TaskSpec> models;
  std::set<std::string_view> unlisted(discovery.models().begin(), discovery.models().end());
  for (const v1::ListedModel& listed : list.all()) {
    unlisted.erase(listed.model());
    models.push_back({.model = listed.model(), .list = "all", .size = ListedSize(listed)});
  }
  for (const std::string_view model : unlisted) models.push_back({.model = std::string(model)});
  std::erase_if(models, [&](const store::TaskSpec& task) { return !IsWanted(discovery, task.model); });
  if (models.size() * discovery.variants_size() > kMaxTasks) {
    throw InvalidInput("its models make more than {} tasks; choose fewer variants", kMaxTasks);
  }
  std::vector<store::TaskSpec> tasks;
  for (const std::string& variant : discovery.variants()) {
    for (const store::TaskSpec& model : models) tasks.emplace_back(model).variant = variant;
  }
  return tasks;
}

void GoByLastLists(store::Database& db, store::JobRecord& job) {
  for (int run = 0; run < job.plan.runs_size(); ++run) {
    for (int position = 0; position < job.plan.runs(run).stages_size(); ++position) {
      plan::StagePlan& stage = *job.plan.mutable_runs(run)->mutable_stages(position);
      if (!stage.has_discovery()) continue;
      const store::LastList last = store::FindLastList(db, stage.suite().name(), SetUpStage(job, run, position).scope)
                                       .value_or(store::LastList());
      std::vector<store::TaskSpec> tasks = TasksOfList(stage.discovery(), last.models);
      stage.mutable_discovery()->set_last_list_job(last.job);
      SummarizeTasks(tasks, stage);
      EstimateStage(db, job, run, position, tasks);
    }
  }
}

}  // namespace harrow::planning
