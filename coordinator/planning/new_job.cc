#include "coordinator/planning/new_job.h"

#include <algorithm>
#include <unordered_set>

#include "common/model/variant.h"
#include "coordinator/planning/baseline.h"
#include "coordinator/store/expectations.h"

namespace harrow::planning {

void SummarizeTasks(const std::vector<store::TaskSpec>& tasks, plan::StagePlan& stage) {
  std::unordered_set<std::string_view> variants;
  std::unordered_set<std::string_view> models;
  stage.clear_matrix();
  for (const store::TaskSpec& task : tasks) {
    if (!task.RunsModel()) continue;
    models.insert(task.model);
    if (!variants.insert(task.variant).second) continue;
    for (const auto& [axis, value] : ParseVariant(task.variant)) {
      v1::ValueList& list = (*stage.mutable_matrix())[axis];
      if (std::ranges::count(list.values(), value) == 0) list.add_values(value);
    }
  }
  stage.set_variants(variants.size());
  stage.set_models(models.size());
  stage.set_tasks(std::ranges::count_if(tasks, &store::TaskSpec::RunsModel));
}

void StoreJobWithoutTasks(store::Database& db, NewJob& job, absl::Time now) {
  store::JobRecord& record = job.record;
  store::InsertJob(db, record);
  size_t index = 0;
  for (int run = 0; run < record.plan.runs_size(); ++run) {
    for (int position = 0; position < record.plan.runs(run).stages_size(); ++position, ++index) {
      const StageId stage = record.runs[run].stages[position];
      const auto [pinned, is_new] = job.expectations.try_emplace(index);
      if (is_new) pinned->second = ExpectationsToPin(db, record, run, position, job.tasks[index], now);
      store::PinExpectations(db, stage, pinned->second);
    }
  }
}

void StoreJob(store::Database& db, NewJob& job, absl::Time now) {
  StoreJobWithoutTasks(db, job, now);
  auto tasks = job.tasks.begin();
  for (const store::RunRecord& run : job.record.runs) {
    for (const StageId stage : run.stages) {
      for (const store::TaskSpec& task : *tasks++) store::InsertTask(db, job.record.id, stage, task);
    }
  }
}

}  // namespace harrow::planning
