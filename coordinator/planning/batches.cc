#include "coordinator/planning/batches.h"

#include <algorithm>
#include <map>

#include "common/base/text.h"
#include "common/model/requirements.h"
#include "coordinator/planning/placement.h"
#include "coordinator/scheduler/batching.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/batches.h"
#include "coordinator/store/cases/cases.h"
#include "coordinator/store/history.h"

namespace harrow::planning {
namespace {

// The tasks of one stage that have an estimate, and a device to themselves.
class Batcher {
 public:
  Batcher(store::Database& db, const plan::SuiteSpec& suite, StageId stage) : db_(db), suite_(suite), stage_(stage) {
    std::map<Names, size_t> groups;
    store::ForEachUnstartedTask(db, stage, [&](const store::QueuedTask& task) {
      if (!task.expected_seconds || task.size.is_measured()) return;
      const store::TaskSpec& spec = specs_.emplace_back(store::LoadTask(db, task.id));
      const Names needs = {spec.variant, task.size.SerializeAsString(),
                           RequirementsOf(suite, spec.model, spec.Listed()).SerializeAsString()};
      ids_.push_back(task.id);
      timed_.push_back({*task.expected_seconds, groups.try_emplace(needs, groups.size()).first->second});
    });
  }

  // What is left of the shortest tasks' time once their cases are taken off. A low quantile, since some also take long
  // to load.
  double StartUpSeconds() const {
    constexpr size_t kSample = 20;
    constexpr double kLeast = 0.05;
    std::multimap<double, size_t> shortest;
    for (size_t task = 0; task < timed_.size(); ++task) shortest.emplace(timed_[task].seconds, task);
    std::vector<double> rests;
    for (const auto& [seconds, task] : shortest) {
      double& rest = rests.emplace_back(seconds);
      for (const auto& [name, time] : CaseTimesOf(task)) rest -= time;
      if (rests.size() == kSample) break;
    }
    std::ranges::sort(rests);
    return std::max(kLeast, rests.empty() ? 0 : rests[rests.size() / 4]);
  }

  void Store(JobId job, size_t devices, double start_up) const {
    const auto cases_to_split = [&](size_t task) {
      const bool may_split = suite_.selects() == plan::SuiteSpec::SELECTS_CASES &&
                             !store::IsUnsplittable(db_, suite_.name(), specs_[task].model);
      return may_split ? CaseTimesOf(task) : scheduler::CaseTimes();
    };
    std::map<size_t, int> slices;
    for (const scheduler::Batch& batch : scheduler::PlanBatches(timed_, devices, start_up, cases_to_split)) {
      std::vector<store::BatchPart> parts;
      for (const auto& [task, from, to] : batch.parts) {
        v1::Selection& selection = parts.emplace_back(store::BatchPart{ids_[task]}).selection;
        selection.set_model(specs_[task].model);
        selection.set_from(from);
        selection.set_to(to);
      }
      const size_t first = batch.parts.front().task;
      store::TaskSpec step = specs_[first];
      step.kind = plan::TASK_KIND_BATCH;
      step.expected_seconds = batch.seconds;
      step.model += parts.size() == 1 ? fmt::format(", slice {}", ++slices[first])
                                      : fmt::format(" and {} more", parts.size() - 1);
      store::InsertBatch(db_, job, stage_, step, parts);
    }
  }

 private:
  // From the longest of its last few results, since the others may have been cut short. They are scaled to its
  // estimate.
  scheduler::CaseTimes CaseTimesOf(size_t task) const {
    constexpr int kRecent = 3;
    const store::SeriesKey key = {suite_.name(), specs_[task].model, specs_[task].variant};
    std::pair<double, int64_t> longest;
    for (const store::PastTask& past : store::AnswersBefore(db_, key, "", absl::InfiniteFuture(), kRecent)) {
      longest = std::max(longest, {store::SecondsOf(db_, past.attempt), past.attempt});
    }
    scheduler::CaseTimes times;
    if (longest.first == 0) return times;
    for (const v1::Case& row : store::TimedCasesOf(db_, longest.second)) {
      if (row.name().empty()) continue;
      times.emplace_back(row.name(), std::max(0.0, row.seconds()) * timed_[task].seconds / longest.first);
    }
    return times;
  }

  store::Database& db_;
  const plan::SuiteSpec& suite_;
  StageId stage_;
  // All three by one position.
  std::vector<TaskId> ids_;
  std::vector<store::TaskSpec> specs_;
  std::vector<scheduler::TimedTask> timed_;
};

}  // namespace

void PutInBatches(store::Database& db, store::JobRecord& job, int run, int position) {
  plan::StagePlan& stage = *job.plan.mutable_runs(run)->mutable_stages(position);
  const scheduler::Selector runner = scheduler::PinnedTo(job.runs[run].arch, job.plan.runs(run).runner());
  const size_t devices = std::ranges::count_if(WithPools(db, WorkingDevices(db)),
                                               [&](const auto& device) { return scheduler::Matches(runner, device); });
  const Batcher batcher(db, stage.suite(), job.runs[run].stages[position]);
  stage.set_start_up_seconds(batcher.StartUpSeconds());
  batcher.Store(job.id, std::max<size_t>(devices, 1), stage.start_up_seconds());
  store::UpdatePlan(db, job);
}

}  // namespace harrow::planning
