#include "coordinator/farm/rerun.h"

#include <algorithm>

#include "coordinator/farm/jobs.h"
#include "coordinator/farm/queries.h"

namespace harrow::farm {
namespace {

void RepeatRun(store::Database& db, const store::JobRecord& old, int run, bool failed_only, NewJob& job) {
  const store::RunRecord& record = old.runs[run];
  const bool is_needed = IsNeeded(old.plan, run);
  const bool is_kept = record.state == v1::STATE_PASSED && (is_needed || TaskCount(old.plan.runs(run)) == 0);
  std::vector verdicts = {v1::VERDICT_NEW_FAILURE, v1::VERDICT_MISSING};
  if (old.plan.runs(run).gate() == v1::GATE_STRICT) {
    verdicts.insert(verdicts.end(), {v1::VERDICT_FLAKY, v1::VERDICT_SKIPPED});
  }

  // A needed run is repeated whole, or what it hands on would have gaps. So is one that went wrong with no task to
  // blame, or the new job would pass by leaving it out.
  const bool has_culprit = std::ranges::any_of(
      record.stages, [&](StageId stage) { return !store::TasksJudged(db, stage, verdicts).empty(); });
  const bool is_whole = !failed_only || is_needed || (record.state != v1::STATE_PASSED && !has_culprit);

  plan::RunPlan plan = old.plan.runs(run);
  plan.clear_stages();
  for (size_t position = 0; position < record.stages.size(); ++position) {
    const StageId stage = record.stages[position];
    std::vector<store::TaskSpec> tasks;
    if (!is_kept) tasks = is_whole ? store::TasksOf(db, stage) : store::TasksJudged(db, stage, verdicts);
    if (tasks.empty() && !is_kept) continue;
    SummarizeTasks(tasks, *plan.add_stages() = old.plan.runs(run).stages(static_cast<int>(position)));
    job.tasks.push_back(std::move(tasks));
  }
  if (plan.stages().empty()) return;
  *job.record.plan.add_runs() = std::move(plan);
  store::RunRecord& repeated = job.record.runs.emplace_back(is_kept ? record : store::RunRecord{.arch = record.arch});
  if (is_kept && repeated.reason.empty()) repeated.reason = fmt::format("kept from job {}", old.id);
}

NewJob PlanRerun(store::Database& db, const v1::RerunJobRequest& request) {
  const store::JobRecord old = store::LoadJob(db, store::ResolveJob(db, request.job()));
  if (!IsFinal(old.state)) {
    throw FailedPrecondition("job {0} is still {1}; run `harrow wait {0}` or `harrow cancel {0}` first", old.id,
                             Word(old.state));
  }
  NewJob job = {.record = {.plan = old.plan, .rerun_of = old.id}};
  job.record.plan.clear_runs();
  if (request.failed_only()) job.record.plan.set_is_partial(true);
  for (int run = 0; run < old.plan.runs_size(); ++run) RepeatRun(db, old, run, request.failed_only(), job);
  if (std::ranges::all_of(job.tasks, [](const auto& tasks) { return tasks.empty(); })) {
    throw FailedPrecondition("no task of job {} failed or is missing; leave out --failed to repeat all of it", old.id);
  }
  return job;
}

}  // namespace

v1::RerunJobResponse RerunJob(const Call& call, const v1::RerunJobRequest& request) {
  NewJob job = call.farm.Read([&](store::Database& db) { return PlanRerun(db, request); });
  job.record.submitted_by = call.caller.name;
  job.record.submitter_role = call.caller.role;
  const JobId id = call.farm.Write([&](Live& live) { return AdmitJob(live, std::move(job)); });
  v1::RerunJobResponse response;
  *response.mutable_job() = JobAsItIsNow(call.farm, id);
  return response;
}

}  // namespace harrow::farm
