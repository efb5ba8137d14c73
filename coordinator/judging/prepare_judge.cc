#include "coordinator/judging/prepare_judge.h"

#include "coordinator/planning/stage.h"
#include "coordinator/verdict/backoff.h"
#include "coordinator/verdict/task.h"

namespace harrow::judging {

scheduler::Preparation PreparationAfter(const std::vector<store::AttemptRecord>& attempts, const std::string& agent,
                                        absl::Duration try_again_for) {
  auto preparation = scheduler::Preparation::kNone;
  int errors = 0;
  std::vector<absl::Time> asked_at;
  for (const store::AttemptRecord& attempt : attempts) {
    if (attempt.agent != agent) continue;
    if (attempt.asked_to_try_again_at) {
      asked_at.push_back(*attempt.asked_to_try_again_at);
    } else if (attempt.outcome == v1::OUTCOME_ERROR && !attempt.is_withdrawn) {
      ++errors;
    }
    if (IsFailure(attempt.outcome)) return scheduler::Preparation::kFailed;
    if (errors >= verdict::kMaxTransientErrors || !verdict::NextTry(asked_at, try_again_for)) {
      return scheduler::Preparation::kGivenUp;
    }
    preparation = attempt.outcome == v1::OUTCOME_PASS ? scheduler::Preparation::kReady : scheduler::Preparation::kNone;
  }
  return preparation;
}

std::string PrepareProblem(store::Database& db, const store::JobRecord& job, int run, int position,
                           const std::function<bool(const store::AttemptRecord&)>& is_to_blame) {
  std::string problem;
  for (const auto& attempt : store::PreparesOf(db, job.id, planning::SetUpStage(job, run, position).environment)) {
    if (!is_to_blame(attempt)) continue;
    problem = fmt::format("prepare of {} failed on {}: {}", job.plan.runs(run).stages(position).suite().name(),
                          attempt.agent, attempt.message);
  }
  return problem;
}

}  // namespace harrow::judging
