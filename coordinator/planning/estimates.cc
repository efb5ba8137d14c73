#include "coordinator/planning/estimates.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "common/model/facts.h"
#include "common/model/requirements.h"
#include "coordinator/planning/sizes.h"
#include "coordinator/scheduler/backlog.h"
#include "coordinator/scheduler/selector.h"
#include "coordinator/store/durations.h"
#include "coordinator/store/tasks.h"

namespace harrow::planning {
namespace {

constexpr size_t kRecentResults = 5;
// Tasks this near each other are one group of a workload.
constexpr double kGroupWidth = 1.03;

// A long task that starts late costs far more than a short one that starts early. So a task is believed at once when it
// gets slower, and only by the median when it gets quicker, as it does when it crashes on start-up.
double EstimateFrom(std::vector<double> newest_first) {
  const double latest = newest_first.front();
  std::ranges::sort(newest_first);
  return std::max(latest, newest_first[newest_first.size() / 2]);
}

// By variant.
using ModelEstimates = std::map<std::string, double>;

ModelEstimates EstimatesOf(store::Database& db, const std::string& suite, const std::string& model,
                           const std::string& arch) {
  ModelEstimates estimates;
  for (const std::string& variant : store::VariantsInHistory(db, suite, model)) {
    std::vector<double> seconds = store::RecentSeconds(db, {suite, model, variant}, arch, kRecentResults);
    if (!seconds.empty()) estimates[variant] = EstimateFrom(std::move(seconds));
  }
  return estimates;
}

std::optional<double> EstimateFor(const std::string& variant, const ModelEstimates& estimates) {
  if (estimates.empty()) return std::nullopt;
  if (estimates.contains(variant)) return estimates.at(variant);
  double sum = 0;
  for (const auto& [other, seconds] : estimates) sum += seconds;
  return sum / static_cast<double>(estimates.size());
}

void AddGroups(std::vector<double> seconds, const plan::TaskSize* size, plan::Workload& workload) {
  std::ranges::sort(seconds, std::greater());
  for (auto first = seconds.begin(); first != seconds.end();) {
    const auto last = std::find_if(first, seconds.end(), [&](double s) { return s * kGroupWidth < *first; });
    workload.add_tasks(last - first);
    workload.add_seconds(static_cast<float>(std::accumulate(first, last, 0.0) / static_cast<double>(last - first)));
    if (size != nullptr) *workload.add_sizes() = *size;
    first = last;
  }
}

// The first task of each class stands for the size of all.
plan::Workload WorkloadOf(const std::vector<store::TaskSpec>& tasks) {
  plan::Workload workload;
  std::map<scheduler::SizeClass, std::pair<const plan::TaskSize*, std::vector<double>>> classes;
  for (const store::TaskSpec& task : tasks) {
    if (!task.RunsModel()) continue;
    const plan::TaskSize& size = task.size ? *task.size : plan::TaskSize::default_instance();
    if (task.expected_seconds) {
      const auto of_size =
          classes.try_emplace(ClassOf(scheduler::Size::From(size)), &size, std::vector<double>()).first;
      of_size->second.second.push_back(*task.expected_seconds);
    } else if (size.peers() > 0) {
      ++(*workload.mutable_unestimated_wide_tasks())[size.peers() + 1];
    }
  }
  const bool has_sizes = std::ranges::any_of(tasks, [](const store::TaskSpec& task) { return task.size != nullptr; });
  for (auto& [key, of_size] : classes) {
    AddGroups(std::move(of_size.second), has_sizes ? of_size.first : nullptr, workload);
  }
  return workload;
}

void EstimateTimes(store::Database& db, const plan::SuiteSpec& suite, const std::string& arch,
                   std::vector<store::TaskSpec>& tasks) {
  if (!store::HasHistory(db, suite.name())) return;
  std::unordered_map<std::string_view, ModelEstimates> models;
  for (store::TaskSpec& task : tasks) {
    if (!task.RunsModel()) continue;
    const auto [model, is_new] = models.try_emplace(task.model);
    if (is_new) model->second = EstimatesOf(db, suite.name(), task.model, arch);
    if (const auto seconds = EstimateFor(task.variant, model->second)) {
      task.expected_seconds =
          std::min(*seconds, static_cast<double>(RequirementsOf(suite, task.model, task.Listed()).timeout_ms()) / 1000);
    }
  }
}

// Whoever waits for a change to be tested wants the bad news first. A night should rather end early, unless its long
// tasks can be split anyway.
bool PutsNewsFirst(const plan::JobPlan& job, int run, const plan::SuiteSpec& suite) {
  return job.max_failures() > 0 || job.runs(run).names_baseline() || suite.selects() == plan::SuiteSpec::SELECTS_CASES;
}

void MarkUrgentTasks(store::Database& db, const std::string& suite, std::vector<store::TaskSpec>& tasks) {
  if (!store::HasHistory(db, suite)) return;
  for (store::TaskSpec& task : tasks) {
    if (!task.RunsModel() ||
        (task.expected_seconds && !store::HasFailedLately(db, {suite, task.model, task.variant}))) {
      continue;
    }
    plan::TaskSize size = task.size ? *task.size : plan::TaskSize();
    size.set_is_urgent(true);
    task.size = std::make_shared<plan::TaskSize>(std::move(size));
  }
}

}  // namespace

void EstimateStage(store::Database& db, store::JobRecord& job, int run, int position,
                   std::vector<store::TaskSpec>& tasks) {
  plan::StagePlan& stage = *job.plan.mutable_runs(run)->mutable_stages(position);
  EstimateTimes(db, stage.suite(), job.runs[run].arch, tasks);
  SizeTasks(db, stage.suite(), job.runs[run].arch, tasks);
  if (PutsNewsFirst(job.plan, run, stage.suite())) MarkUrgentTasks(db, stage.suite().name(), tasks);
  *stage.mutable_workload() = WorkloadOf(tasks);
}

void EstimateTasks(store::Database& db, NewJob& job) {
  auto tasks = job.tasks.begin();
  for (int run = 0; run < job.record.plan.runs_size(); ++run) {
    for (int position = 0; position < job.record.plan.runs(run).stages_size(); ++position) {
      EstimateStage(db, job.record, run, position, *tasks++);
    }
  }
}

absl::Duration ExpectedTime(std::optional<double> seconds) {
  return seconds ? absl::Seconds(*seconds) : scheduler::kUnknownTime;
}

scheduler::Waiting AsWaiting(const store::QueuedTask& task) {
  return {task.id, ExpectedTime(task.expected_seconds), scheduler::Size::From(task.size), task.size.is_urgent()};
}

std::vector<scheduler::Waiting> UnstartedTasks(store::Database& db, StageId stage) {
  std::vector<scheduler::Waiting> tasks;
  store::ForEachUnstartedTask(db, stage, [&](const store::QueuedTask& task) { tasks.push_back(AsWaiting(task)); });
  return tasks;
}

scheduler::StageSpec SpecOf(store::Database& db, const store::JobRecord& job, int run, int position,
                            const StageSetup& setup) {
  const plan::RunPlan& plan = job.plan.runs(run);
  const std::string& arch = job.runs[run].arch;
  scheduler::StageSpec spec = {.job = job.id, .priority = job.plan.priority(), .is_needed = IsNeeded(job.plan, run)};
  spec.arch = arch;
  spec.runner = scheduler::PinnedTo(arch, plan.runner());
  if (!setup.image.empty()) WantContainers(*spec.runner.mutable_facts());
  spec.timeout = LongestTimeout(plan.stages(position).suite());
  if (plan.stages(position).has_discovery()) spec.tasks_to_come = plan.stages(position).tasks();
  spec.environment = setup.environment;
  if (spec.environment.empty()) return spec;
  spec.warm_hosts = store::AgentsThatPrepared(db, spec.environment);
  spec.prepare_time = ExpectedTime(store::SecondsToPrepare(db, plan.stages(position).suite().name(), arch));
  return spec;
}

}  // namespace harrow::planning
