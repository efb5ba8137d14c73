#include "coordinator/judging/lineage.h"

#include "coordinator/planning/stage.h"
#include "coordinator/store/cases/cases.h"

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
  for (int position = 0; position < plan.stages_size(); ++position) {
    const plan::SuiteSpec& suite = plan.stages(position).suite();
    if (suite.has_discover()) scopes_[suite.name()] = planning::SetUpStage(job, run, position).scope;
  }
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

std::set<store::SeriesKey> Lineage::PastTasksOf(store::Database& db, const std::string& suite) const {
  v1::Filter filter;
  filter.add_suites(suite);
  std::set<store::SeriesKey> keys;
  for (const NamedJobs* named : {&own_, &of_baseline_}) {
    if (named->jobs.empty()) continue;
    for (const auto& [key, card_models] : store::CardModelsBySeries(db, filter, named->name)) keys.insert(key);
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
  return task && IsComparable(store::RunOf(db, task->task), key.suite) ? task : LatestIn(db, own_, key);
}

// Two runs of one suite may differ in their params, so another run counts only if it may be this one, renamed. On
// another architecture, other tests skip, and in another scope others are chosen.
bool Lineage::IsComparable(const store::RunOfTask& run, const std::string& suite) const {
  if (const auto scope = scopes_.find(suite); scope != scopes_.end() && scope->second != run.scope) return false;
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
