#include "coordinator/judging/speed.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/model/variant.h"
#include "coordinator/judging/old_sides.h"
#include "coordinator/store/cases/measurements.h"
#include "coordinator/store/tasks.h"
#include "coordinator/verdict/geomean.h"

namespace harrow::judging {
namespace {

constexpr size_t kSampleSize = 16;

// One metric in one variant.
struct Group {
  std::vector<const store::MeasuredTask*> tasks;
  // One for each task.
  std::vector<verdict::ModelSample> models;
};
using Groups = std::map<std::pair<std::string, std::string>, Group>;

Groups GroupsOf(const std::vector<store::MeasuredTask>& tasks, bool are_all_paired) {
  Groups groups;
  for (const store::MeasuredTask& task : tasks) {
    for (const store::MeasuredCase& measured : task.cases) {
      for (const v1::Measurement& measurement : measured.measurements.all()) {
        Group& group = groups[{task.variant, measurement.metric()}];
        if (group.tasks.empty() || group.tasks.back() != &task) {
          group.tasks.push_back(&task);
          group.models.push_back({.is_impartial = are_all_paired || task.is_sampled});
        }
        group.models.back().measurements.push_back(&measurement);
      }
    }
  }
  return groups;
}

// The quickest of those whose levels come from the jobs that set the most, so that few old sides serve them all.
std::vector<TaskId> SampleOf(store::Database& db, const Criteria& criteria, const Group& group) {
  std::map<JobId, std::vector<const store::MeasuredTask*>> by_job;
  for (size_t i = 0; i < group.tasks.size(); ++i) {
    const v1::Measurement& first = *group.models[i].measurements.front();
    if (first.has_level()) by_job[static_cast<JobId>(first.level().job_id())].push_back(group.tasks[i]);
  }
  std::vector<std::pair<JobId, std::vector<const store::MeasuredTask*>>> largest_first(by_job.begin(), by_job.end());
  std::ranges::stable_sort(largest_first, std::greater(), [](const auto& of_job) { return of_job.second.size(); });
  std::vector<TaskId> sample;
  for (auto& [job, tasks] : largest_first) {
    const store::TaskSpec any = store::LoadTask(db, tasks.front()->id);
    if (!OldSideInJob(db, criteria, job, {criteria.suite.name(), any.model, any.variant}, "").obstacle.empty()) {
      continue;
    }
    std::ranges::stable_sort(tasks, {}, &store::MeasuredTask::seconds);
    for (const store::MeasuredTask* task : tasks) {
      if (sample.size() < kSampleSize) sample.push_back(task->id);
    }
  }
  return sample;
}

void CountDoubts(const store::MeasuredCase& measured, verdict::Speed& speed) {
  const v1::Measurement& most_urgent = measured.measurements.all(0);
  if (IsInDoubt(most_urgent.finding())) ++speed.doubts[most_urgent.finding()];
  if (most_urgent.finding() == v1::FINDING_MACHINE_CHANGED) speed.changed_machines.insert(most_urgent.machine());
}

}  // namespace

std::vector<TaskId> SampleSuspectGeomeans(store::Database& db, const Criteria& criteria) {
  const std::map<std::string, verdict::Metric> metrics = verdict::MetricsOf(criteria.suite);
  if (metrics.empty() || criteria.against) return {};
  const std::vector<store::MeasuredTask> tasks = store::MeasuredTasksOf(db, criteria.stage);
  const Groups groups = GroupsOf(tasks, false);
  std::set<TaskId> sampled;
  for (const auto& [key, group] : groups) {
    if (std::ranges::any_of(group.models, &verdict::ModelSample::is_impartial)) continue;
    const auto geomean = verdict::JudgeGeomean(group.models, metrics.at(key.second), groups.size());
    if (!geomean || geomean->finding() != v1::FINDING_SUSPECT) continue;
    std::ranges::copy(SampleOf(db, criteria, group), std::inserter(sampled, sampled.end()));
  }
  for (const TaskId task : sampled) store::SetSampled(db, task);
  return {sampled.begin(), sampled.end()};
}

verdict::Speed SpeedOf(store::Database& db, const store::JobRecord& job, int run) {
  const plan::RunPlan& plan = job.plan.runs(run);
  verdict::Speed speed = {.is_unmeasured = !plan.against().empty() && !job.plan.is_partial()};

  for (int position = 0; position < plan.stages_size(); ++position) {
    const plan::SuiteSpec& suite = plan.stages(position).suite();
    const std::map<std::string, verdict::Metric> metrics = verdict::MetricsOf(suite);
    if (metrics.empty() || job.plan.is_imported()) continue;
    const std::vector<store::MeasuredTask> tasks = store::MeasuredTasksOf(db, job.runs[run].stages[position]);
    for (const store::MeasuredTask& task : tasks) {
      for (const store::MeasuredCase& measured : task.cases) CountDoubts(measured, speed);
    }

    speed.is_unmeasured &= tasks.empty();
    const Groups groups = GroupsOf(tasks, !plan.against().empty());
    for (const auto& [key, group] : groups) {
      auto geomean = verdict::JudgeGeomean(group.models, metrics.at(key.second), groups.size() * plan.stages_size());
      if (!geomean) continue;
      const Values variant = ParseVariant(key.first);
      geomean->set_suite(suite.name());
      geomean->mutable_variant()->insert(variant.begin(), variant.end());
      geomean->set_metric(key.second);
      speed.geomeans.push_back(std::move(*geomean));
    }
  }

  return speed;
}

}  // namespace harrow::judging
