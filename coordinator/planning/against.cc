#include "coordinator/planning/against.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "common/base/text.h"
#include "common/model/requirements.h"
#include "coordinator/planning/stage.h"

namespace harrow::planning {
namespace {

using MeasurableTasks = std::set<std::tuple<std::string_view, std::string_view, std::string_view>>;

// Of its suites that judge a metric: the suite, variant and model of each task. A list that is yet to be
// discovered counts as one model.
MeasurableTasks MeasurableTasksOf(const NewJob& job, int run) {
  size_t first_stage = 0;
  for (int before = 0; before < run; ++before) first_stage += job.record.plan.runs(before).stages_size();
  MeasurableTasks tasks;
  for (const plan::StagePlan& stage : job.record.plan.runs(run).stages()) {
    const std::vector<store::TaskSpec>& planned = job.tasks[first_stage++];
    if (stage.suite().lower_is_better().empty()) continue;
    for (const std::string& variant : stage.discovery().variants()) tasks.emplace(stage.suite().name(), variant, "");
    for (const store::TaskSpec& task : planned) {
      if (task.RunsModel()) tasks.emplace(stage.suite().name(), task.variant, task.model);
    }
  }
  return tasks;
}

void CheckTasksMatch(const Yaml& against, int run, int old_side, NewJob& job) {
  const std::string& id = job.record.plan.runs(run).id();
  const MeasurableTasks own = MeasurableTasksOf(job, run);
  if (own.empty()) against.Fail(fmt::format("run {} has nothing to measure; list `metrics` in its suite", Quoted(id)));
  const MeasurableTasks old = MeasurableTasksOf(job, old_side);
  const size_t alone = std::ranges::count_if(own, [&](const auto& task) { return !old.contains(task); });
  if (alone == own.size()) {
    against.Fail(fmt::format("runs {} and {} have no task in common; give them one suite, matrix and list of models",
                             Quoted(id), Quoted(against.Text())));
  }
  if (alone > 0) {
    job.warnings.push_back(fmt::format("run {} lacks {} of run {}, whose speed is therefore not checked",
                                       against.Text(), Count(alone, "task"), id));
  }
}

void CheckDevicesMatch(const Yaml& against, int run, int old_side, const NewJob& job) {
  const plan::JobPlan& plan = job.record.plan;
  const auto devices_in = [&](int position, std::string_view suite, std::string_view model) {
    const auto& stages = plan.runs(position).stages();
    const auto stage =
        std::ranges::find_if(stages, [&](const plan::StagePlan& s) { return s.suite().name() == suite; });
    return RequirementsOf(stage->suite(), std::string(model)).devices();
  };
  const MeasurableTasks old = MeasurableTasksOf(job, old_side);
  for (const auto& task : MeasurableTasksOf(job, run)) {
    const auto& [suite, variant, model] = task;
    if (!old.contains(task) || devices_in(run, suite, model) == devices_in(old_side, suite, model)) continue;
    against.Fail(fmt::format(
        "runs {} and {} take turns on the same devices, but differ in how many {} gets; give them the same `devices`",
        Quoted(plan.runs(run).id()), Quoted(against.Text()), Quoted(model)));
  }
}

void ShareRunner(const Yaml& against, const RunFile& old_file, plan::RunPlan& run, plan::RunPlan& old_side) {
  for (const auto& [fact, choices] : old_file.plan.runner().facts()) {
    const auto [own, is_new] = run.mutable_runner()->mutable_facts()->insert({fact, choices});
    if (!is_new && !std::ranges::is_permutation(own->second.values(), choices.values())) {
      against.Fail(
          fmt::format("runs {} and {} take turns on one device, but ask for different {}; give them one `runner`",
                      Quoted(run.id()), Quoted(old_side.id()), Quoted(fact)));
    }
  }
  *old_side.mutable_runner() = run.runner();
}

}  // namespace

void PairRuns(const std::vector<const RunFile*>& files, NewJob& job) {
  plan::JobPlan& plan = job.record.plan;
  for (int run = 0; run < plan.runs_size(); ++run) {
    const Yaml& against = files[run]->against;
    plan.mutable_runs(run)->set_against(against.Text());
    const std::optional<int> old_side = OldSideOf(plan, run);
    if (!old_side) continue;
    if (const std::string& further = plan.runs(*old_side).against(); !further.empty()) {
      against.Fail(fmt::format("run {} is itself measured against a run; name {} here too", Quoted(against.Text()),
                               Quoted(further)));
    }
    CheckTasksMatch(against, run, *old_side, job);
    CheckDevicesMatch(against, run, *old_side, job);
    ShareRunner(against, *files[*old_side], *plan.mutable_runs(run), *plan.mutable_runs(*old_side));
    plan.mutable_runs(*old_side)->set_is_old_side(true);
  }
}

}  // namespace harrow::planning
