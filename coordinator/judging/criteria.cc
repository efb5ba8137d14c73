#include "coordinator/judging/criteria.h"

#include "coordinator/planning/stage.h"
#include "coordinator/store/expectations.h"

namespace harrow::judging {
namespace {

absl::Time FirstSubmitted(store::Database& db, store::JobRecord job) {
  while (job.rerun_of) job = store::LoadJob(db, *job.rerun_of);
  return job.submitted_at;
}

}  // namespace

Criteria CriteriaOf(store::Database& db, const store::JobRecord& job, int run, int position) {
  const plan::RunPlan& plan = job.plan.runs(run);
  Criteria criteria = {.run = job.runs[run].id,
                       .run_name = plan.id(),
                       .job_name = job.plan.name(),
                       .is_trial = job.plan.is_trial(),
                       .submitted_at = job.submitted_at,
                       .history_ends = FirstSubmitted(db, job),
                       .retries = static_cast<int>(plan.retries()),
                       .gate = planning::GateInForce(job.plan, run),
                       .suite = plan.stages(position).suite()};
  if (plan.baseline() != 0) criteria.baseline = plan.baseline();
  plan::Expectations pinned = store::PinnedExpectations(db, job.runs[run].stages[position]);
  for (v1::Expectation& expectation : *pinned.mutable_all()) criteria.expectations.Add(std::move(expectation));
  return criteria;
}

}  // namespace harrow::judging
