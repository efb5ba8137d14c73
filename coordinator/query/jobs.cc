#include "coordinator/query/jobs.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/project.h"
#include "coordinator/planning/sources.h"
#include "coordinator/planning/stage.h"
#include "coordinator/query/filters.h"
#include "coordinator/query/usage.h"
#include "coordinator/query/waiting.h"
#include "coordinator/store/job_names.h"
#include "coordinator/store/results.h"
#include "coordinator/store/sql/filter.h"
#include "coordinator/store/sql/page.h"
#include "coordinator/store/tasks.h"
#include "coordinator/store/triggers/bisections.h"

namespace harrow::query {
namespace {

v1::Run DescribeRun(store::Database& db, const store::JobRecord& job, int position) {
  const plan::RunPlan& plan = job.plan.runs(position);
  const store::RunRecord& record = job.runs[position];
  v1::Run run;
  run.set_id(plan.id());
  run.set_state(record.state);
  run.set_reason(record.reason);
  run.set_tasks(planning::TaskCount(plan));
  run.set_gate(plan.gate());
  if (store::HasJob(db, plan.baseline())) run.set_baseline_job_id(plan.baseline());
  run.set_held_to_job_id(record.held_to.value_or(0));
  run.set_lost(record.lost);
  run.set_against(plan.against());
  run.set_suspects(record.suspects);
  *run.mutable_geomeans() = record.geomeans.all();
  run.set_arch(record.arch);
  *run.mutable_runner() = plan.runner().facts();
  *run.mutable_needs() = plan.needs();
  *run.mutable_outputs() = record.handoff.outputs();
  for (const StageId stage : record.stages) store::AddTally(db, stage, *run.mutable_tally());
  for (int i = 0; i < plan.stages_size(); ++i) {
    const plan::StagePlan& stage = plan.stages(i);
    const planning::StageSetup setup = planning::SetUpStage(job, position, i);
    run.set_image(setup.image);
    auto& suite = *run.add_suites();
    suite.set_name(stage.suite().name());
    suite.set_version(stage.suite().version());
    suite.mutable_params()->insert(setup.params.begin(), setup.params.end());
    suite.set_variant_count(stage.variants());
    suite.set_model_count(stage.models());
    suite.set_tasks(stage.tasks());
    *suite.mutable_matrix() = stage.matrix();
    suite.set_results(stage.suite().results());
    suite.set_selects(stage.suite().selects() != plan::SuiteSpec::SELECTS_UNSPECIFIED);
    suite.set_is_provisional(stage.has_discovery() && !IsFinal(record.state));
    suite.set_last_list_job_id(stage.discovery().last_list_job());
    *suite.mutable_lower_is_better() = stage.suite().lower_is_better();
  }
  return run;
}

bool IsHeldToNothing(const store::JobRecord& job) {
  return IsFinal(job.state) && job.state != v1::STATE_CANCELLED &&
         std::ranges::any_of(job.runs, [](const store::RunRecord& run) { return run.held_to == 0; }) &&
         std::ranges::none_of(job.runs, [](const store::RunRecord& run) { return run.held_to > 0; });
}

v1::Bisection DescribeBisection(const store::BisectionRecord& record) {
  v1::Bisection bisection;
  bisection.set_is_running(record.is_running);
  bisection.set_reason(record.progress.reason());
  if (const uint32_t left_out = record.progress.left_out(); left_out > 0 && bisection.reason().empty()) {
    bisection.set_reason("it left out " + Count(left_out, "smaller cause"));
  }
  bisection.set_budget_seconds(absl::ToDoubleSeconds(FromProto(record.progress.budget())));
  bisection.set_card_seconds(record.progress.card_seconds());
  for (const plan::Search& search : record.progress.searches()) *bisection.add_searches() = search.shown();
  return bisection;
}

void AddCommits(const store::JobRecord& record, int run, v1::Job& job) {
  for (const planning::Source& source : planning::SourcesOf(record, run)) {
    if (!IsHash(source.commit)) continue;
    v1::TestedCommit& tested = *job.add_commits();
    tested.set_run(record.plan.runs(run).id());
    tested.set_repository(source.revision.repository);
    tested.set_commit(source.commit);
  }
}

JobId PreviousJob(store::Database& db, const store::JobRecord& job) {
  JobId previous = 0;
  store::ForEachJobNamed(db, job.plan.name(), job.submitted_by, [&](const store::NamedJob& other) {
    const bool has_answered = IsFinal(other.state) && other.state != v1::STATE_CANCELLED && !other.is_partial;
    if (has_answered && std::pair(other.submitted_at, other.id) < std::pair(job.submitted_at, job.id)) {
      previous = other.id;
    }
    return previous == 0;
  });
  return previous;
}

}  // namespace

v1::Job SummarizeJob(store::Database& db, const store::JobRecord& record) {
  v1::Job job;
  job.set_id(record.id);
  job.set_name(record.plan.name());
  job.set_state(record.state);
  job.set_reason(record.reason);
  *job.mutable_params() = record.plan.params();
  job.set_priority(record.plan.priority());
  job.set_concurrency_group(record.plan.concurrency_group());
  job.set_submitted_by(record.submitted_by);
  job.set_rerun_of(record.rerun_of.value_or(0));
  job.set_is_partial(record.plan.is_partial());
  job.set_is_trial(record.plan.is_trial());
  job.set_is_imported(record.plan.is_imported());
  if (record.id != 0) *job.mutable_submitted_at() = ToProto(record.submitted_at);
  if (record.started_at) *job.mutable_started_at() = ToProto(*record.started_at);
  if (record.finished_at) *job.mutable_finished_at() = ToProto(*record.finished_at);
  for (const plan::RunPlan& run : record.plan.runs()) {
    job.set_tasks(job.tasks() + planning::TaskCount(run));
    if (std::ranges::any_of(run.stages(), &plan::StagePlan::has_discovery)) {
      job.set_is_provisional(!IsFinal(record.state));
    }
  }
  for (const store::RunRecord& run : record.runs) {
    for (const StageId stage : run.stages) store::AddTally(db, stage, *job.mutable_tally());
    job.set_lost(job.lost() + run.lost);
    job.set_suspects(job.suspects() + run.suspects);
  }
  job.set_is_held_to_nothing(IsHeldToNothing(record));
  return job;
}

v1::Job DescribeJob(store::Database& db, const store::JobRecord& record) {
  v1::Job job = SummarizeJob(db, record);
  for (v1::Attempt& attempt : store::RunningAttempts(db, record.id)) *job.add_running() = std::move(attempt);
  for (v1::Host& host : store::HostsOf(db, record.id)) *job.add_hosts() = std::move(host);
  RunWaits waits(db, record);
  for (int position = 0; position < record.plan.runs_size(); ++position) {
    v1::Run& run = *job.add_runs() = DescribeRun(db, record, position);
    AddCommits(record, position, job);
    if (record.id == 0 || IsFinal(run.state()) || record.plan.is_imported()) continue;
    const bool is_under_way = std::ranges::find(job.running(), run.id(), &v1::Attempt::run) != job.running().end();
    const Waiting waiting = is_under_way ? Waiting() : waits.Of(position);
    run.set_waits_for(waiting.what);
    run.set_reason(waiting.reason);
  }
  if (record.id != 0) job.set_previous_job_id(PreviousJob(db, record));
  if (const std::optional<v1::Usage> usage = UsageOf(db, record)) *job.mutable_usage() = *usage;
  if (const auto bisection = store::FindBisection(db, record.id)) {
    *job.mutable_bisection() = DescribeBisection(*bisection);
  }
  return job;
}

v1::Job DescribeJob(store::Database& db, Forecaster& forecaster, const store::JobRecord& record) {
  v1::Job job = DescribeJob(db, record);
  if (!IsFinal(record.state) && !record.plan.is_imported()) forecaster.AddForecast(db, record, job);
  return job;
}

v1::ListJobsResponse ListJobs(store::Database& db, const v1::ListJobsRequest& request) {
  const int page_size = PageSize(request.page_size());
  store::JobQuery wanted = {.name = request.name(),
                            .text = SearchText(request.text()),
                            .states = store::WordsOf<v1::State>(request.states()),
                            .rerun_of = static_cast<JobId>(request.rerun_of())};
  wanted.before = store::PagePosition(request.page_token(), wanted.before);
  if (request.has_since()) wanted.since = FromProto(request.since());
  v1::ListJobsResponse response;
  store::PageBudget budget(page_size);
  for (const JobId job : store::FindJobs(db, wanted, page_size + 1)) {
    if (budget.IsSpent()) {
      response.set_next_page_token(std::to_string(job + 1));
      break;
    }
    budget.Spend(*response.add_jobs() = SummarizeJob(db, store::LoadJob(db, job)));
  }
  return response;
}

}  // namespace harrow::query
