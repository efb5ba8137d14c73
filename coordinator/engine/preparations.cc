#include "coordinator/engine/preparations.h"

#include <algorithm>
#include <map>

#include "coordinator/judging/prepare_judge.h"
#include "coordinator/verdict/backoff.h"

namespace harrow::engine {
namespace {

// The stage's own environment, unless `old_side` is given.
void RestoreEnvironment(Live& live, StageId stage, const std::optional<scheduler::OldSide>& old_side) {
  const ActiveStage& active = live.stages.at(stage);
  const std::string& environment = old_side ? old_side->environment : active.setup.environment;
  const auto attempts = store::PreparesOf(live.db, active.job, environment);
  std::map<std::string, const store::AttemptRecord*> latest;
  for (const store::AttemptRecord& attempt : attempts) latest[attempt.agent] = &attempt;
  for (const auto& [agent, attempt] : latest) {
    const bool is_ours =
        old_side ? attempt->old_side == old_side->stage : attempt->stage == stage && attempt->old_side == 0;
    if (!attempt->IsOpen()) {
      UpdatePreparation(live, active.job, environment, agent);
      // So that a host that never comes back expires, and is no longer counted on.
      live.scheduler.Expect(agent, live.steady_now);
    } else if (is_ours && !live.scheduler.Holds(agent, attempt->id)) {
      live.scheduler.Restore({.attempt = attempt->id,
                              .stage = stage,
                              .place = {agent, attempt->device},
                              .purpose = scheduler::Purpose::kPrepare,
                              .old_side = old_side},
                             live.steady_now);
    }
  }
}

}  // namespace

void UpdatePreparation(Live& live, JobId job, const std::string& environment, const std::string& agent) {
  std::vector<store::AttemptRecord> prepares = store::PreparesOf(live.db, job, environment);
  std::erase_if(prepares, [&](const store::AttemptRecord& attempt) { return attempt.agent != agent; });
  live.scheduler.SetPreparation(job, environment, agent,
                                judging::PreparationAfter(prepares, agent, live.timeouts.try_again_for));
  if (const std::optional<absl::Time> time = EndOfPause(live, prepares)) {
    live.scheduler.PausePreparing(job, environment, agent, *time);
  }
}

void RestorePreparations(Live& live, StageId stage) {
  const ActiveStage& active = live.stages.at(stage);
  RestoreEnvironment(live, stage, std::nullopt);
  if (active.criteria.suite.lower_is_better().empty()) return;
  if (const auto& against = active.criteria.against; against && against->stage != 0) {
    AddOldSide(live, stage, against->stage);
  }
  for (const StageId old_side : store::OldSidesOf(live.db, active.job, stage)) AddOldSide(live, stage, old_side);
}

scheduler::OldSide AddOldSide(Live& live, StageId stage, StageId old_side) {
  const auto [code, is_new] = live.stages.at(stage).old_sides.try_emplace(old_side);
  // If its job has been deleted, all that is left to do is to hear the last of its turns.
  if (is_new) code->second = planning::CodeOf(live.db, old_side).value_or(planning::StageCode());
  scheduler::OldSide side = {.stage = old_side, .environment = code->second.setup.environment};
  if (is_new) RestoreEnvironment(live, stage, side);
  return side;
}

std::optional<absl::Time> EndOfPause(const Live& live, const std::vector<store::AttemptRecord>& attempts) {
  if (attempts.empty() || !attempts.back().asked_to_try_again_at) return std::nullopt;
  std::vector<absl::Time> asked_at;
  for (const store::AttemptRecord& attempt : attempts) {
    if (attempt.asked_to_try_again_at && !attempt.is_voided) asked_at.push_back(*attempt.asked_to_try_again_at);
  }
  const absl::Duration period = live.timeouts.try_again_for;
  const absl::Duration pause = verdict::NextTry(asked_at, period).value_or(live.now) - live.now;
  return live.steady_now + std::clamp(pause, absl::ZeroDuration(), period);
}

}  // namespace harrow::engine
