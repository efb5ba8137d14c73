#include "coordinator/judging/criteria.h"

#include "coordinator/planning/stage.h"
#include "coordinator/store/expectations.h"

namespace harrow::judging {

Criteria CriteriaOf(store::Database& db, const store::JobRecord& job, int run, int position) {
  const plan::RunPlan& plan = job.plan.runs(run);
  Criteria criteria = {.run = job.runs[run].id,
                       .has_several_tasks = planning::TaskCount(plan) > 1,
                       .job_name = job.plan.name(),
                       .submitter = job.submitted_by,
                       .is_trial = job.plan.is_trial(),
                       .submitted_at = job.submitted_at,
                       .retries = static_cast<int>(plan.retries()),
                       .gate = planning::GateInForce(job.plan, run),
                       .lineage = Lineage(db, job, run),
                       .suite = plan.stages(position).suite()};
  plan::Expectations pinned = store::PinnedExpectations(db, job.runs[run].stages[position]);
  for (v1::Expectation& expectation : *pinned.mutable_all()) criteria.expectations.Add(std::move(expectation));
  return criteria;
}

}  // namespace harrow::judging
