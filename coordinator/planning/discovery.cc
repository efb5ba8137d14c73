#include "coordinator/planning/discovery.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "common/base/error.h"
#include "common/model/variant.h"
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

bool IsInVariant(const v1::ListedModel& listed, const Values& variant) {
  return std::ranges::all_of(listed.variant(), [&](const auto& axis) {
    const auto value = variant.find(axis.first);
    return value != variant.end() && std::ranges::count(axis.second.values(), value->second) > 0;
  });
}

std::string FirstListOf(const v1::ListedModel& listed) { return listed.lists().empty() ? "all" : listed.lists(0); }

// In the order of the run's lists. A model may come twice.
std::vector<store::TaskSpec> CandidatesIn(const std::string& variant, const plan::StagePlan::Discovery& discovery,
                                          const plan::ModelList& found) {
  const Values values = ParseVariant(variant);
  std::vector<store::TaskSpec> tasks;
  const auto add_found = [&](const std::optional<std::string>& list) {
    for (const v1::ListedModel& listed : found.all()) {
      if (!IsInVariant(listed, values) || (list && !IsInList(listed, *list))) continue;
      tasks.push_back({.variant = variant,
                       .model = listed.model(),
                       .list = list.value_or(FirstListOf(listed)),
                       .size = ListedSize(listed)});
    }
  };
  // A model that the run names may be in any list.
  if (discovery.lists().empty()) add_found(discovery.models().empty() ? std::optional("all") : std::nullopt);
  for (const std::string& list : discovery.lists()) {
    if (!discovery.stored_lists().contains(list)) {
      add_found(list);
      continue;
    }
    for (const std::string& model : discovery.stored_lists().at(list).values()) {
      tasks.push_back({.variant = variant, .model = model, .list = list});
    }
  }
  return tasks;
}

// They are known before the models are.
void ShowVariants(plan::StagePlan& stage) {
  std::vector<store::TaskSpec> one_each;
  for (const std::string& variant : stage.discovery().variants()) one_each.push_back({.variant = variant});
  SummarizeTasks(one_each, stage);
  stage.clear_models();
  stage.clear_tasks();
}

}  // namespace

bool IsInList(const v1::ListedModel& listed, const std::string& list) {
  return list == FirstListOf(listed) || std::ranges::count(listed.lists(), list) > 0;
}

bool IsWanted(const plan::StagePlan::Discovery& discovery, const std::string& model) {
  return (discovery.models().empty() || std::ranges::binary_search(discovery.models(), model)) &&
         !std::ranges::binary_search(discovery.exclude(), model);
}

std::vector<store::TaskSpec> TasksOfList(const plan::StagePlan::Discovery& discovery, const plan::ModelList& list) {
  std::vector<store::TaskSpec> tasks;
  for (const std::string& variant : discovery.variants()) {
    std::unordered_set<std::string> taken;
    for (store::TaskSpec& task : CandidatesIn(variant, discovery, list)) {
      if (IsWanted(discovery, task.model) && taken.insert(task.model).second) tasks.push_back(std::move(task));
    }
    if (tasks.size() > kMaxTasks) {
      throw InvalidInput("its models make more than {} tasks; choose fewer variants", kMaxTasks);
    }
  }
  return tasks;
}

void AddUnlistedTasks(const plan::StagePlan::Discovery& discovery, const std::set<std::string>& found_elsewhere,
                      std::vector<store::TaskSpec>& tasks) {
  std::set<std::string> unlisted;
  std::ranges::set_difference(discovery.models(), found_elsewhere, std::inserter(unlisted, unlisted.end()));
  for (const store::TaskSpec& task : tasks) unlisted.erase(task.model);
  for (const std::string& variant : discovery.variants()) {
    for (const std::string& model : unlisted) tasks.push_back({.variant = variant, .model = model});
  }
}

void GoByLastLists(store::Database& db, store::JobRecord& job) {
  for (int run = 0; run < job.plan.runs_size(); ++run) {
    for (int position = 0; position < job.plan.runs(run).stages_size(); ++position) {
      plan::StagePlan& stage = *job.plan.mutable_runs(run)->mutable_stages(position);
      if (!stage.has_discovery()) continue;
      const store::LastList last = store::FindLastList(db, stage.suite().name(), SetUpStage(job, run, position).scope)
                                       .value_or(store::LastList());
      std::vector<store::TaskSpec> tasks = TasksOfList(stage.discovery(), last.models);
      if (job.plan.runs(run).stages_size() == 1) AddUnlistedTasks(stage.discovery(), {}, tasks);
      stage.mutable_discovery()->set_last_list_job(last.job);
      SummarizeTasks(tasks, stage);
      if (tasks.empty()) ShowVariants(stage);
      EstimateStage(db, job, run, position, tasks);
    }
  }
}

}  // namespace harrow::planning
