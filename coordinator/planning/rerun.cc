#include "coordinator/planning/rerun.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/base/text.h"
#include "common/model/model_list.h"
#include "common/model/variant.h"
#include "coordinator/planning/discovery.h"
#include "coordinator/planning/estimates.h"
#include "coordinator/planning/param_trace.h"
#include "coordinator/planning/secret_params.h"
#include "coordinator/planning/stage.h"
#include "coordinator/store/results.h"
#include "coordinator/store/sql/page.h"
#include "coordinator/store/tasks.h"

namespace harrow::planning {
namespace {

// The tasks of each stage of one run.
using RunTasks = std::vector<std::vector<store::TaskSpec>>;
// Each is a run, a suite, a variant and a model.
using TaskNames = std::set<Names>;

bool HasNoTasks(const RunTasks& stages) {
  const auto is_gone = [](const store::TaskSpec& task) { return task.kind == plan::TASK_KIND_GONE; };
  return std::ranges::all_of(stages, [&](const auto& tasks) { return std::ranges::all_of(tasks, is_gone); });
}

bool IsFiltered(const v1::RerunJobRequest& request) { return request.filter().ByteSizeLong() > 0; }

Names TaskNameOf(const v1::Result& result) {
  return {result.run(), result.suite(), FormatVariant(Sorted(result.variant())), result.model()};
}

TaskNames TasksMatching(store::Database& db, JobId job, const v1::Filter& filter) {
  constexpr int kPageSize = 1000;
  TaskNames tasks;
  store::Page<v1::Result> page;
  do {
    page = store::ListResults(db, job, filter, kPageSize, page.next_token);
    for (const v1::Result& row : page.rows) tasks.insert(TaskNameOf(row));
  } while (!page.next_token.empty());
  return tasks;
}

RunTasks AllTasksOf(store::Database& db, const store::RunRecord& run) {
  RunTasks stages;
  for (const StageId stage : run.stages) stages.push_back(store::TasksOf(db, stage));
  return stages;
}

// A run that was kept has no tasks of its own. They are in the job that last ran it.
RunTasks TasksAsLastRun(store::Database& db, const store::JobRecord& job, const std::string& id) {
  const auto& runs = job.plan.runs();
  const auto run = std::ranges::find(runs, id, &plan::RunPlan::id);
  RunTasks own = AllTasksOf(db, job.runs[run - runs.begin()]);
  if (HasNoTasks(own) && job.rerun_of) return TasksAsLastRun(db, store::LoadJob(db, *job.rerun_of), id);
  return own;
}

RunTasks FailedTasksOf(store::Database& db, const store::RunRecord& run, v1::Gate gate) {
  std::vector verdicts = {v1::VERDICT_NEW_FAILURE, v1::VERDICT_SLOWER, v1::VERDICT_MISSING};
  if (gate == v1::GATE_STRICT) {
    verdicts.insert(verdicts.end(), {v1::VERDICT_KNOWN_FAILURE, v1::VERDICT_FLAKY, v1::VERDICT_SKIPPED});
  }
  RunTasks stages;
  // A slower geomean has no task to blame.
  if (std::ranges::count(run.geomeans.all(), v1::FINDING_SLOWER, &v1::GeomeanVerdict::finding) > 0 &&
      gate != v1::GATE_NONE) {
    return AllTasksOf(db, run);
  }
  const bool may_have_lost_too_much = run.state != v1::STATE_PASSED && run.lost > 0;
  for (const StageId stage : run.stages) {
    stages.push_back(store::TasksJudged(db, stage, verdicts, may_have_lost_too_much));
  }
  // A run that went wrong with no task to blame is repeated whole, or the new job would pass by leaving it out.
  return run.state != v1::STATE_PASSED && HasNoTasks(stages) ? AllTasksOf(db, run) : stages;
}

// An experiment must not stand in for the real job, cancel it, or wait for it.
void MakeTrial(plan::JobPlan& plan) {
  if (!plan.is_trial()) plan.set_name(plan.name() + "-trial");
  plan.set_is_trial(true);
  plan.clear_concurrency_group();
  plan.clear_cancel_in_progress();
}

// Decides for each run of the old job whether it is left out, kept as it ended, or repeated, and with which tasks.
class RerunPlanner {
 public:
  RerunPlanner(store::Database& db, const store::JobRecord& old, const v1::RerunJobRequest& request)
      : db_(db), old_(old), request_(request), fates_(old.runs.size()) {}

  // `changed` are runs that would not come out as they did, besides those that the request's params reach.
  NewJob Plan(const TaskNames& matching, const std::set<int>& changed = {}) {
    ChooseTasks(matching);
    std::map<std::string, std::vector<ParamEffect>> traces;
    for (const auto& [name, value] : request_.params()) traces[name] = TraceParam(old_, name);
    for (int run = 0; run < old_.plan.runs_size(); ++run) {
      const auto reaches = [&](const auto& trace) { return trace.second[run].is_reached; };
      fates_[run].is_kept = CanKeep(run) && !changed.contains(run) && std::ranges::none_of(traces, reaches);
    }
    for (const auto& [name, effects] : traces) CheckParam(name, effects);

    NewJob job;
    job.record.plan = EmptyPlan();
    job.record.rerun_of = old_.id;
    for (int run = 0; run < old_.plan.runs_size(); ++run) {
      if (fates_[run].IsIncluded()) AddRun(run, job);
    }
    return job;
  }

 private:
  struct Fate {
    // Those that the request asks for.
    RunTasks tasks;
    // By a run of the new job.
    bool is_needed = false;
    bool is_kept = false;

    bool IsIncluded() const { return is_needed || !HasNoTasks(tasks); }
  };

  Fate& FateOf(const store::RunRecord* run) { return fates_[run - old_.runs.data()]; }

  // From the last run to the first, because a run comes after those that it needs.
  void ChooseTasks(const TaskNames& matching) {
    for (int run = old_.plan.runs_size() - 1; run >= 0; --run) {
      const plan::RunPlan& plan = old_.plan.runs(run);
      RunTasks& stages = fates_[run].tasks;
      stages =
          request_.failed_only() ? FailedTasksOf(db_, old_.runs[run], plan.gate()) : AllTasksOf(db_, old_.runs[run]);
      for (int stage = 0; IsFiltered(request_) && stage < plan.stages_size(); ++stage) {
        std::erase_if(stages[stage], [&](const store::TaskSpec& task) {
          return !matching.contains({plan.id(), plan.stages(stage).suite().name(), task.variant, task.model});
        });
      }
      AddOldSides(run);
      if (!fates_[run].IsIncluded()) continue;
      for (const auto& [id, need] : NeedsOf(old_, run)) FateOf(need).is_needed = true;
    }
    if (std::ranges::any_of(fates_, &Fate::IsIncluded)) return;
    if (!IsFiltered(request_)) {
      throw FailedPrecondition("no task of job {} failed or is missing; leave out --failed to repeat all of it",
                               old_.id);
    }
    throw FailedPrecondition("no {1}task of job {0} matches all the filters; `harrow results {0}` lists them", old_.id,
                             request_.failed_only() ? "failed " : "");
  }

  // Adds the tasks that those of later runs are measured against.
  void AddOldSides(int run) {
    if (!old_.plan.runs(run).is_old_side() || !request_.paired_metrics().empty()) return;
    TaskNames wanted;
    for (int other = run; other < old_.plan.runs_size(); ++other) {
      if (other != run && OldSideOf(old_.plan, other) != run) continue;
      for (int stage = 0; stage < std::ssize(fates_[other].tasks); ++stage) {
        const std::string& suite = old_.plan.runs(other).stages(stage).suite().name();
        for (const store::TaskSpec& task : fates_[other].tasks[stage]) wanted.insert({suite, task.variant, task.model});
      }
    }
    RunTasks& stages = fates_[run].tasks = TasksAsLastRun(db_, old_, old_.plan.runs(run).id());
    for (int stage = 0; stage < std::ssize(stages); ++stage) {
      const std::string& suite = old_.plan.runs(run).stages(stage).suite().name();
      std::erase_if(stages[stage],
                    [&](const store::TaskSpec& task) { return !wanted.contains({suite, task.variant, task.model}); });
    }
  }

  // Then the metrics that were asked for are the only ones that are judged.
  void PairWithOriginal(plan::RunPlan& plan) const {
    plan.clear_against();
    plan.clear_is_old_side();
    plan.clear_names_baseline();
    plan.clear_requires_baseline();
    plan.set_against_job(old_.id);
    for (plan::StagePlan& stage : *plan.mutable_stages()) {
      *stage.mutable_suite()->mutable_lower_is_better() = request_.paired_metrics();
    }
  }

  bool IsNamed(int run) const { return std::ranges::count(request_.filter().runs(), old_.plan.runs(run).id()) > 0; }

  bool CanKeep(int run) {
    // Retention may have removed what it would hand on.
    const auto is_stored = [&](const v1::Artifact& artifact) { return store::IsArtifact(db_, artifact.digest()); };
    return fates_[run].is_needed && old_.runs[run].state == v1::STATE_PASSED && !IsNamed(run) &&
           std::ranges::all_of(old_.runs[run].handoff.artifacts(), is_stored) &&
           std::ranges::all_of(NeedsOf(old_, run), [&](const auto& need) { return FateOf(need.second).is_kept; });
  }

  // A trial that its param does not reach would repeat the old job under another name, and mislead whoever reads it.
  void CheckParam(const std::string& name, const std::vector<ParamEffect>& effects) const {
    const std::string& value = request_.params().at(name);
    if (value.empty() || value.find('\0') != std::string::npos) {
      throw InvalidInput("param {} needs a value that is not empty, and has no NUL character", Quoted(name));
    }
    bool is_felt = false;
    for (size_t run = 0; run < fates_.size(); ++run) is_felt |= fates_[run].IsIncluded() && effects[run].is_reached;
    for (size_t run = 0; run < fates_.size(); ++run) {
      // A need that stays at a value of its own, such as a reference build, does no harm.
      if (effects[run].obstacle.empty() || !fates_[run].IsIncluded() || (fates_[run].is_kept && is_felt)) continue;
      throw InvalidInput("a new value for {} would not count: {}", name, effects[run].obstacle);
    }
    if (is_felt) return;
    if (std::ranges::any_of(effects, &ParamEffect::is_reached)) {
      throw InvalidInput(
          "param {} reaches neither these tasks nor the runs that they need; `harrow show {}` has "
          "each run's params",
          name, old_.id);
    }
    if (old_.plan.params().contains(name)) {
      throw InvalidInput("param {} reaches no suite, and a rerun keeps the plan; submit the job file with --set", name);
    }
    throw InvalidInput("{}", UnknownName("param", name, KnownParams()));
  }

  Names KnownParams() const {
    Names names = KeysOf(Sorted(old_.plan.params()));
    for (const plan::RunPlan& run : old_.plan.runs()) {
      for (const plan::StagePlan& stage : run.stages()) {
        std::ranges::move(KeysOf(Sorted(stage.suite().params())), std::back_inserter(names));
      }
    }
    return WithoutRepeats(names);
  }

  plan::JobPlan EmptyPlan() const {
    plan::JobPlan plan = old_.plan;
    plan.clear_runs();
    if (request_.failed_only() || IsFiltered(request_)) plan.set_is_partial(true);
    for (const auto& [name, value] : request_.params()) (*plan.mutable_params())[name] = value;
    if (!request_.params().empty()) MakeTrial(plan);
    plan.clear_bisects();
    return plan;
  }

  void AddRun(int run, NewJob& job) {
    Fate& fate = fates_[run];
    const plan::RunPlan& old_plan = old_.plan.runs(run);
    if (fate.is_kept) {
      fate.tasks = RunTasks(old_plan.stages_size());
    } else if (fate.is_needed) {
      // Whole, or what it hands on would have gaps.
      fate.tasks = TasksAsLastRun(db_, old_, old_plan.id());
    }
    plan::RunPlan& plan = *job.record.plan.add_runs() = old_plan;
    plan.clear_stages();
    plan.set_must_run(IsNamed(run) || (IsFiltered(request_) && !fate.is_needed));
    for (int stage = 0; stage < old_plan.stages_size(); ++stage) {
      if (fate.tasks[stage].empty() && !fate.is_kept) continue;
      plan::StagePlan& repeated = *plan.add_stages() = old_plan.stages(stage);
      repeated.clear_start_up_seconds();
      // A whole trial may be of another revision, which has other tests.
      if (repeated.has_discovered() && !request_.params().empty() && !job.record.plan.is_partial() && !fate.is_kept) {
        repeated.set_allocated_discovery(repeated.release_discovered());
        repeated.clear_has_discovered_expectations();
        fate.tasks[stage] = {{.kind = plan::TASK_KIND_DISCOVER}};
      }
      SummarizeTasks(fate.tasks[stage], repeated);
      job.tasks.push_back(std::move(fate.tasks[stage]));
    }
    if (!request_.paired_metrics().empty() && !fate.is_needed) PairWithOriginal(plan);
    const store::RunRecord& ended = old_.runs[run];
    // A share of fewer tasks would allow fewer losses.
    if (job.record.plan.is_partial() && ended.held_to) plan.mutable_max_lost()->set_cases(ended.max_lost);
    store::RunRecord& record =
        job.record.runs.emplace_back(fate.is_kept ? ended : store::RunRecord{.arch = ended.arch});
    if (fate.is_kept && (record.reason.empty() || record.HasRemarks())) {
      record.reason = fmt::format("kept from job {}", old_.id);
    }
    record.lost = record.suspects = 0;
    record.geomeans.Clear();
  }

  store::Database& db_;
  const store::JobRecord& old_;
  const v1::RerunJobRequest& request_;
  std::vector<Fate> fates_;
};

void CheckRepeatable(const store::JobRecord& job) {
  if (job.plan.is_imported()) {
    throw FailedPrecondition("job {} was imported, so the farm cannot run it; submit a job with its suite", job.id);
  }
  if (!IsFinal(job.state)) {
    throw FailedPrecondition("job {0} is still {1}; run `harrow wait {0}` or `harrow cancel {0}` first", job.id,
                             Word(job.state));
  }
}

}  // namespace

NewJob PlanRerun(store::Database& db, const store::JobRecord& old, const v1::RerunJobRequest& request) {
  CheckRepeatable(old);
  if (!request.paired_metrics().empty() && request.params().empty()) {
    throw InvalidInput("`paired_metrics` is for a trial; give `params` too");
  }
  const TaskNames matching = IsFiltered(request) ? TasksMatching(db, old.id, request.filter()) : TaskNames();
  NewJob job = RerunPlanner(db, old, request).Plan(matching);
  CheckParamsHoldNoSecret(db, job.record.plan);
  EstimateTasks(db, job);
  GoByLastLists(db, job.record);
  return job;
}

NewJob PlanTrialAt(store::Database& db, const store::JobRecord& old, const TrialAtCommit& trial) {
  const auto& [source, commit, results, keeps_own_builds, paired_metric, lower_is_better] = trial;
  v1::RerunJobRequest request;
  TaskNames tasks;
  for (const v1::Result* result : results) {
    request.mutable_filter()->add_runs(result->run());
    tasks.insert(TaskNameOf(*result));
  }
  if (!paired_metric.empty()) (*request.mutable_paired_metrics())[paired_metric] = lower_is_better;

  const store::JobRecord moved = commit == source.commit ? old : AtCommit(old, source, commit);
  std::set<int> changed;
  if (!keeps_own_builds) changed.insert(source.run);
  for (int run = 0; run < old.plan.runs_size(); ++run) {
    for (int stage = 0; stage < old.plan.runs(run).stages_size(); ++stage) {
      const StageSetup before = SetUpStage(old, run, stage);
      const StageSetup after = SetUpStage(moved, run, stage);
      if (before.params != after.params || before.image != after.image) changed.insert(run);
    }
  }
  NewJob job = RerunPlanner(db, moved, request).Plan(tasks, changed);
  // A need that must run again after all would otherwise follow its branch.
  (*job.record.plan.mutable_commits())[source.revision.Key()] = commit;
  MakeTrial(job.record.plan);
  EstimateTasks(db, job);
  GoByLastLists(db, job.record);
  return job;
}

}  // namespace harrow::planning
