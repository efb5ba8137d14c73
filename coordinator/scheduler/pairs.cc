// The part of the Scheduler that has a task and its old side take turns on one device.

#include <algorithm>
#include <utility>

#include "coordinator/scheduler/scheduler.h"

namespace harrow::scheduler {

void Scheduler::KeepDeviceFor(StageId stage, Rerun turn) {
  ++stages_.at(stage).paused_tasks;
  kept_devices_.push_back({stage, std::move(turn)});
}

std::vector<Lease> Scheduler::GrantKeptDevices(absl::Time now) {
  std::vector<Lease> granted;
  for (auto& [id, turn] : std::exchange(kept_devices_, {})) {
    Stage& stage = stages_.at(id);
    --stage.paused_tasks;
    if (CanKeepDevices(stage, turn, now)) {
      Placement same = {turn.last_peers};
      same.devices.push_back(turn.last.device);
      Lease lease = RerunLease(stage, turn, turn.last.agent, same);
      lease.follows = true;
      granted.push_back(Grant(std::move(lease), now));
    } else {
      EnqueueRerun(id, std::move(turn));
    }
  }
  return granted;
}

bool Scheduler::CanKeepDevices(const Stage& stage, const Rerun& turn, absl::Time now) const {
  const std::string& agent = turn.last.agent;
  const auto is_still_fit = [&](const Place& place) {
    return CanProbe(place) && StandingOf(agent, place.device) < Standing::kSuspect && CanRun(stage.spec.id, place);
  };
  return std::ranges::all_of(PlacesOf(turn.last, turn.last_peers), is_still_fit) &&
         PreparationOf(stage, turn.old_side, agent) == Preparation::kReady &&
         AllowanceOf(stage, agent, now).Admits(turn.expected);
}

std::vector<TaskId> Scheduler::WithdrawTurns(StageId stage, const std::string& environment) {
  const auto needs_it = [&](const Rerun& rerun) {
    return rerun.old_side && rerun.old_side->environment == environment;
  };
  std::vector<TaskId> tasks;
  for (const Rerun& rerun : stages_.at(stage).reruns) {
    if (needs_it(rerun)) tasks.push_back(rerun.task);
  }
  for (const TaskId task : tasks) CancelReservationOf(stages_.at(stage), task);
  std::erase_if(stages_.at(stage).reruns, needs_it);
  return tasks;
}

Preparation Scheduler::PreparationOf(const Stage& stage, const std::optional<OldSide>& old_side,
                                     const std::string& agent) const {
  return old_side ? PreparationOf(stage.spec.job, old_side->environment, agent) : Preparation::kReady;
}

// A host builds an old side for a turn only if none that has it could take the turn, so a job builds each once.
bool Scheduler::SuitsTurn(const Stage& stage, const Rerun& rerun, const std::string& agent) const {
  const auto has_it = [&](const std::string& name) {
    const Preparation preparation = PreparationOf(stage, rerun.old_side, name);
    return preparation == Preparation::kReady || preparation == Preparation::kUnderWay;
  };
  if (PreparationOf(stage, rerun.old_side, agent) != Preparation::kNone) return has_it(agent);
  return std::ranges::none_of(hosts_, [&](const auto& entry) {
    const std::string& name = entry.first;
    const Host& host = entry.second;
    const auto could_take_it = [&](const auto& device) {
      return FitnessFor(rerun, name, device.second) < Fitness::kUnlike && Matches(stage.spec.runner, device.second);
    };
    return has_it(name) && IsOpen(name, host) && PreparationOf(stage.spec.id, name) == Preparation::kReady &&
           AllowanceOf(stage, name, host.last_heard).Admits(rerun.expected) &&
           std::ranges::any_of(host.devices, could_take_it) && CanHold(stage, rerun.size, name, Standing::kSuspect);
  });
}

// A host that cannot build it leaves the tasks to those that can, if there are any.
bool Scheduler::MustWaitForOldSide(const Stage& stage, const std::optional<OldSide>& old_side, const std::string& agent,
                                   absl::Time now) {
  const Preparation preparation = PreparationOf(stage, old_side, agent);
  if (!old_side || preparation == Preparation::kReady) return false;
  if (preparation == Preparation::kNone) return IsPreparingPaused(stage.spec.job, old_side->environment, agent, now);
  return std::ranges::any_of(PreparationsOf(stage.spec.job, old_side->environment), [](const auto& host) {
    return host.second == Preparation::kReady || host.second == Preparation::kUnderWay;
  });
}

Lease Scheduler::OldSidePrepareLease(const Stage& stage, const std::optional<OldSide>& old_side, const Place& place) {
  Lease lease = PrepareLease(stage, place);
  lease.old_side = old_side;
  return lease;
}

}  // namespace harrow::scheduler
