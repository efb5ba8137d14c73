#include "coordinator/judging/old_sides.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "coordinator/judging/prepare_judge.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/durations.h"
#include "coordinator/store/results.h"
#include "coordinator/store/tasks.h"

namespace harrow::judging {
namespace {

// As for a run's own environment: it has failed on a host, and no other has it or is building it.
std::string PrepareObstacle(store::Database& db, const Criteria& criteria, const std::string& environment,
                            const std::string& name) {
  const std::vector<store::AttemptRecord> prepares = store::PreparesOf(db, criteria.job, environment);
  std::map<std::string, const store::AttemptRecord*> latest;
  for (const store::AttemptRecord& attempt : prepares) latest[attempt.agent] = &attempt;
  std::string obstacle;
  for (const auto& [agent, attempt] : latest) {
    if (attempt->IsOpen() || attempt->outcome == v1::OUTCOME_PASS) return "";
    if (PreparationAfter(prepares, agent, criteria.try_again_for) < scheduler::Preparation::kFailed) continue;
    obstacle = fmt::format("the prepare of {} failed on {}: {}", name, agent, attempt->message);
  }
  return obstacle;
}

std::string ObstacleTo(store::Database& db, const Criteria& criteria, const planning::StageCode& old,
                       const std::string& name) {
  const auto is_kept = [&](const v1::Artifact& input) { return store::IsArtifact(db, input.digest()); };
  if (!std::ranges::all_of(old.setup.inputs, is_kept)) return fmt::format("the inputs of {} are no longer kept", name);
  return PrepareObstacle(db, criteria, old.setup.environment, name);
}

bool HaveSamePackages(store::Database& db, const planning::StageCode& a, const planning::StageCode& b) {
  return store::PackageVersions(db, a.job, a.suite.name()) == store::PackageVersions(db, b.job, b.suite.name());
}

}  // namespace

verdict::OldSide OldSideInRun(store::Database& db, const Criteria& criteria, const Against& against,
                              const store::SeriesKey& key) {
  const bool has_task = against.tasks.contains({key.variant, key.model});
  const std::optional<planning::StageCode> old = has_task ? planning::CodeOf(db, against.stage) : std::nullopt;
  if (!old) return {.name = against.name, .obstacle = against.name + " lacks it"};
  return {.stage = against.stage, .name = against.name, .obstacle = ObstacleTo(db, criteria, *old, against.name)};
}

verdict::OldSide OldSideInJob(store::Database& db, const Criteria& criteria, JobId job, const store::SeriesKey& key,
                              const std::string& agent) {
  verdict::OldSide side = {.name = fmt::format("job {}", job)};
  const auto unless = [&](std::string_view reason) {
    side.obstacle = fmt::format("{} {}", side.name, reason);
    return side;
  };
  const std::optional<store::PastTask> task = store::TaskInJob(db, key, job, criteria.run_name);
  if (!task) return unless("has been deleted");
  if (store::IsImported(db, task->attempt)) return unless("was imported, and cannot be run again");
  side.stage = store::StageOf(db, task->task);
  const std::optional<planning::StageCode> old = planning::CodeOf(db, side.stage);
  const std::optional<planning::StageCode> own = planning::CodeOf(db, criteria.stage);
  if (!old || !own) return unless("has been deleted");
  const bool have_same_packages = HaveSamePackages(db, *old, *own);
  if (!have_same_packages && !own->setup.environment.empty() && own->setup.environment == old->setup.environment) {
    return unless("had other packages in the same environment, which has been built again");
  }
  // Then whatever has changed is out of Harrow's sight, and both sides would run the new code.
  if (have_same_packages && old->IsLike(*own) &&
      std::ranges::equal(old->setup.inputs, own->setup.inputs, {}, &v1::Artifact::digest, &v1::Artifact::digest)) {
    return unless("gave this run the same params, inputs and packages, so its code cannot be told apart");
  }
  if (!old->setup.image.empty() && own->setup.image.empty()) return unless("ran in a container");
  side.obstacle = ObstacleTo(db, criteria, *old, side.name);
  side.needs_build =
      !old->setup.environment.empty() && !store::AgentsThatPrepared(db, old->setup.environment).contains(agent);
  return side;
}

std::string VersionThatMoved(store::Database& db, const planning::StageCode& old_side, const Values& versions) {
  const auto known = store::PackageVersions(db, old_side.job, old_side.suite.name());
  for (const auto& [package, version] : versions) {
    if (known.contains(package) && !known.at(package).contains(version)) {
      return fmt::format("it now gets {} {}, and had {}", package, version, *known.at(package).begin());
    }
  }
  return "";
}

}  // namespace harrow::judging
