#include "coordinator/judging/lineage.h"

#include <algorithm>

#include "coordinator/planning/stage.h"
#include "coordinator/store/cases/cases.h"
#include "coordinator/store/tasks.h"

namespace harrow::judging {
namespace {

constexpr size_t kMaxEarlierJobs = 1000;

store::JobRecord OriginalOf(store::Database& db, store::JobRecord job) {
  while (job.rerun_of) job = store::LoadJob(db, *job.rerun_of);
  return job;
}

bool HasResult(store::Database& db, const store::PastTask& task) {
  return !IsMissing(task.outcome) || store::HasReportedNamedCase(db, task.attempt);
}

}  // namespace

Lineage::Lineage(store::Database& db, const store::JobRecord& job, int run) {
  const plan::RunPlan& plan = job.plan.runs(run);
  const store::JobRecord original = OriginalOf(db, job);
  const bool is_ungated_import = job.plan.is_imported() && plan.gate() == v1::GATE_NONE;
  holds_cases_ = !job.plan.is_trial() && !plan.is_old_side() && !is_ungated_import;
  first_submitted_at_ = original.submitted_at;
  run_ = {.name = plan.id(), .arch = job.runs[run].arch};
  for (const plan::RunPlan& other : original.plan.runs()) {
    if (other.id() != plan.id()) other_runs_.insert(other.id());
  }
  // It may have been deleted since.
  if (store::HasJob(db, plan.baseline())) {
    baseline_ = plan.baseline();
    const store::JobRecord baseline = store::LoadJob(db, plan.baseline());
    of_baseline_ =
        JobsUpTo(db, baseline, job.submitted_at, [](const store::NamedJob& other) { return other.IsGood(); });
    of_baseline_.jobs.insert(baseline.id);
  }
  if (!holds_cases_) return;
  if (job.plan.is_partial()) original_ = original.id;
  // A rerun may repeat a revision of long ago.
  own_ = JobsUpTo(db, original, job.submitted_at, [](const store::NamedJob& other) { return !other.is_rerun; });
  for (int position = 0; position < plan.stages_size(); ++position) {
    const plan::SuiteSpec& suite = plan.stages(position).suite();
    if (!suite.has_discover()) continue;
    const planning::StageSetup setup = planning::SetUpStage(job, run, position);
    discoveries_[suite.name()].scope = setup.scope;
    ChooseOwnJobs(db, suite.name(), setup.branch);
  }
}

// One name can serve many branches, and none answers for the tests that another has added. So a branch is held to its
// own jobs, and a new one to the trunk's, or for want of those to any.
void Lineage::ChooseOwnJobs(store::Database& db, const std::string& suite, const std::string& branch) {
  std::vector<store::StageFacts> stages = ComparableStages(db, suite, own_.whole);
  for (const std::string& wanted : {branch, std::string()}) {
    if (std::ranges::count(stages, wanted, &store::StageFacts::branch) == 0) continue;
    std::erase_if(stages, [&](const store::StageFacts& stage) { return stage.branch != wanted; });
    break;
  }
  Discoveries& discoveries = discoveries_.at(suite);
  discoveries.own.name = own_.name;
  for (const store::StageFacts& stage : stages) discoveries.own.whole.insert(stage.job);
  discoveries.own_stages = std::move(stages);
}

std::vector<store::StageFacts> Lineage::ComparableStages(store::Database& db, const std::string& suite,
                                                         const std::set<JobId>& jobs) const {
  std::vector<store::StageFacts> stages = store::StagesOfSuite(db, suite, jobs);
  std::erase_if(stages, [&](const store::StageFacts& stage) { return !IsComparable(stage.run, suite); });
  return stages;
}

// Those of the name of `last`, as its submitter sees them, up to and with itself. A cancelled job has not seen where
// its cases moved to.
Lineage::NamedJobs Lineage::JobsUpTo(store::Database& db, const store::JobRecord& last, absl::Time ended_by,
                                     absl::FunctionRef<bool(const store::NamedJob&)> is_whole) {
  NamedJobs named = {.name = last.plan.name()};
  store::ForEachJobNamed(db, named.name, last.submitted_by, [&](const store::NamedJob& job) {
    if (job.submitted_at > last.submitted_at || !job.HasRun() || job.finished_at > ended_by) return true;
    named.jobs.insert(job.id);
    if (is_whole(job)) named.whole.insert(job.id);
    return named.whole.size() < kMaxEarlierJobs;
  });
  return named;
}

std::set<store::SeriesKey> Lineage::PastTasksOf(store::Database& db, const std::string& suite,
                                                const Names& variants) const {
  if (!discoveries_.contains(suite)) return {};
  std::set<JobId> baselines = of_baseline_.whole;
  if (baseline_) baselines.insert(*baseline_);
  std::set<store::SeriesKey> keys;
  for (const auto& stages : {discoveries_.at(suite).own_stages, ComparableStages(db, suite, baselines)}) {
    // A stage that had the whole list also has a task for each model that was gone and still owed.
    std::set<std::string> open(variants.begin(), variants.end());
    for (auto stage = stages.begin(); stage != stages.end() && !open.empty(); ++stage) {
      for (const store::TaskSpec& task : store::TasksOf(db, stage->stage)) {
        if (std::ranges::count(variants, task.variant) > 0) keys.insert({suite, task.model, task.variant});
        if (stage->is_whole_list) open.erase(task.variant);
      }
    }
  }
  return keys;
}

void Lineage::GoBackThroughOwn(store::Database& db, const store::SeriesKey& key, Visitor visit) const {
  GoBackThrough(db, own_, key, visit);
}

void Lineage::GoBackFromBaseline(store::Database& db, const store::SeriesKey& key, Visitor visit) const {
  GoBackThrough(db, of_baseline_, key, visit);
}

void Lineage::GoBackThrough(store::Database& db, const NamedJobs& among, const store::SeriesKey& key,
                            Visitor visit) const {
  if (among.jobs.empty()) return;
  store::GoBackThrough(db, key, among.name, [&](const store::PastTask& task) {
    const bool counts = among.jobs.contains(task.job) &&
                        (other_runs_.empty() || !other_runs_.contains(store::RunOf(db, task.task).name));
    return !counts || visit(task);
  });
}

std::optional<store::PastTask> Lineage::InBaseline(store::Database& db, const store::SeriesKey& key) const {
  if (!baseline_) return std::nullopt;
  std::optional<store::PastTask> task = store::TaskInJob(db, key, *baseline_, run_.name);
  return task && HasResult(db, *task) ? task : LatestIn(db, of_baseline_, key);
}

std::optional<store::PastTask> Lineage::HeldTo(store::Database& db, const store::SeriesKey& key) const {
  // Only the original has seen which cases moved to the tasks that are not repeated.
  std::optional<store::PastTask> task = original_ ? store::TaskInJob(db, key, *original_, run_.name) : std::nullopt;
  if (!task || !HasResult(db, *task)) task = InBaseline(db, key);
  if (task && IsComparable(store::RunOf(db, task->task), key.suite)) return task;
  return LatestIn(db, discoveries_.contains(key.suite) ? discoveries_.at(key.suite).own : own_, key);
}

// Two runs of one suite may differ in their params, so another run counts only if it may be this one, renamed. On
// another architecture, other tests skip, and in another scope others are chosen.
bool Lineage::IsComparable(const store::RunOfTask& run, const std::string& suite) const {
  if (discoveries_.contains(suite) && discoveries_.at(suite).scope != run.scope) return false;
  return !other_runs_.contains(run.name) && (run.arch.empty() || run_.arch.empty() || run.arch == run_.arch);
}

std::optional<store::PastTask> Lineage::LatestIn(store::Database& db, const NamedJobs& among,
                                                 const store::SeriesKey& key) const {
  std::optional<store::PastTask> latest;
  if (among.whole.empty()) return latest;
  store::GoBackThrough(db, key, among.name, [&](const store::PastTask& task) {
    if (latest && task.job != latest->job) return false;
    if (!among.whole.contains(task.job)) return true;
    const store::RunOfTask run = store::RunOf(db, task.task);
    if (!IsComparable(run, key.suite) || !HasResult(db, task)) return true;
    latest = task;
    return run.name != run_.name;
  });
  return latest;
}

}  // namespace harrow::judging
