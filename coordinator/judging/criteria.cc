#include "coordinator/judging/criteria.h"

#include <fmt/core.h>

#include <algorithm>

#include "coordinator/planning/stage.h"
#include "coordinator/store/expectations.h"
#include "coordinator/store/tasks.h"

namespace harrow::judging {
namespace {

Against AgainstRun(store::Database& db, const store::JobRecord& job, int run, const std::string& suite,
                   std::string name) {
  Against against = {.name = std::move(name)};
  for (int position = 0; position < job.plan.runs(run).stages_size(); ++position) {
    if (job.plan.runs(run).stages(position).suite().name() == suite) against.stage = job.runs[run].stages[position];
  }
  against.tasks = store::TaskIdsOf(db, against.stage);
  return against;
}

std::optional<Against> AgainstOf(store::Database& db, const store::JobRecord& job, int run,
                                 const plan::SuiteSpec& suite) {
  const plan::RunPlan& plan = job.plan.runs(run);
  if (suite.lower_is_better().empty()) return std::nullopt;
  if (const std::optional<int> old_side = planning::OldSideOf(job.plan, run)) {
    return AgainstRun(db, job, *old_side, suite.name(), "run " + plan.against());
  }
  if (!plan.against().empty()) return Against{.name = "run " + plan.against()};
  if (plan.against_job() == 0) return std::nullopt;
  // A job that has reruns cannot be deleted.
  const store::JobRecord original = store::LoadJob(db, plan.against_job());
  const auto same = std::ranges::find(original.plan.runs(), plan.id(), &plan::RunPlan::id);
  return AgainstRun(db, original, static_cast<int>(same - original.plan.runs().begin()), suite.name(),
                    fmt::format("job {}", original.id));
}

// Only these can raise a false alarm.
size_t TasksWithMetrics(const plan::JobPlan& job) {
  size_t tasks = 0;
  for (const plan::RunPlan& run : job.runs()) {
    for (const plan::StagePlan& stage : run.stages()) {
      if (!run.is_old_side() && !stage.suite().lower_is_better().empty()) tasks += stage.tasks();
    }
  }
  return tasks;
}

}  // namespace

Criteria CriteriaOf(store::Database& db, const store::JobRecord& job, int run, int position,
                    absl::Duration try_again_for) {
  const plan::RunPlan& plan = job.plan.runs(run);
  Criteria criteria = {
      .job = job.id,
      .run = job.runs[run].id,
      .stage = job.runs[run].stages[position],
      .run_name = plan.id(),
      .has_several_tasks = planning::TaskCount(plan) > 1 || plan.stages(position).suite().has_discover(),
      .tasks_in_job = TasksWithMetrics(job.plan),
      .job_name = job.plan.name(),
      .submitter = job.submitted_by,
      .is_trial = job.plan.is_trial(),
      .is_old_side = plan.is_old_side(),
      .submitted_at = job.submitted_at,
      .retries = static_cast<int>(plan.retries()),
      .try_again_for = try_again_for,
      .gate = planning::GateInForce(job.plan, run),
      .lineage = Lineage(db, job, run),
      .suite = plan.stages(position).suite()};
  criteria.start_up_seconds = plan.stages(position).start_up_seconds();
  criteria.against = AgainstOf(db, job, run, criteria.suite);

  criteria.has_levels_of_baseline = criteria.against ? plan.requires_baseline() : plan.names_baseline();
  plan::Expectations pinned = store::PinnedExpectations(db, job.runs[run].stages[position]);
  for (v1::Expectation& expectation : *pinned.mutable_all()) criteria.expectations.Add(std::move(expectation));
  return criteria;
}

}  // namespace harrow::judging
