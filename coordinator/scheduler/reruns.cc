// The part of the Scheduler that places reruns, and keeps work from devices that are in doubt.

#include <algorithm>

#include "coordinator/scheduler/scheduler.h"

namespace harrow::scheduler {

void Scheduler::SetStanding(const Place& place, Standing standing) {
  if (standing == (standings_.contains(place) ? standings_.at(place) : Standing::kTrusted)) return;
  if (standing == Standing::kTrusted) {
    standings_.erase(place);
  } else {
    standings_[place] = standing;
  }
  CancelReservations(place.agent);
  idle_may_have_work_ = true;
}

void Scheduler::ClearStandings(const std::string& agent) {
  std::erase_if(standings_, [&](const auto& entry) { return entry.first.agent == agent; });
}

void Scheduler::SetOccupied(const std::string& agent, const std::vector<std::string>& devices) {
  std::erase_if(occupied_, [&](const Place& place) { return place.agent == agent; });
  for (const std::string& device : devices) occupied_.insert({agent, device});
  CancelReservations(agent);
  idle_may_have_work_ = true;
}

void Scheduler::SetResting(const std::string& agent, bool is_resting) {
  if (is_resting) {
    resting_.insert(agent);
    CancelReservations(agent);
  } else if (resting_.erase(agent) > 0 && hosts_.contains(agent)) {
    for (const auto& [id, device] : hosts_.at(agent).devices) freed_.insert({agent, id});
  }
  idle_may_have_work_ = true;
}

Standing Scheduler::StandingOf(const std::string& agent, const std::string& device) const {
  const auto found = standings_.empty() ? standings_.end() : standings_.find({agent, device});
  const Standing standing = found == standings_.end() ? Standing::kTrusted : found->second;
  return !occupied_.empty() && occupied_.contains({agent, device}) ? std::max(standing, Standing::kOccupied) : standing;
}

bool Scheduler::IsOpen(const std::string& agent, const Host& host) const {
  return host.online && !resting_.contains(agent);
}

bool Scheduler::Fits(StageId stage, const Place& place) const {
  return Matches(stages_.at(stage).spec.runner, hosts_.at(place.agent).devices.at(place.device));
}

bool Scheduler::CanRun(StageId stage, const Place& place) const {
  return Fits(stage, place) && PreparationOf(stage, place.agent) == Preparation::kReady;
}

void Scheduler::ResumeReruns(absl::Time now) {
  while (!paused_reruns_.empty() && paused_reruns_.begin()->first <= now) {
    auto [stage, rerun] = std::move(paused_reruns_.extract(paused_reruns_.begin()).mapped());
    --stages_.at(stage).paused_tasks;
    EnqueueRerun(stage, std::move(rerun));
  }
}

Scheduler::Fitness Scheduler::FitnessFor(const Rerun& rerun, const std::string& agent,
                                         const DeviceFacts& device) const {
  const Standing standing = StandingOf(agent, device.id);
  if (standing >= Standing::kSuspect) return standing == Standing::kSuspect ? Fitness::kSuspect : Fitness::kOut;
  if (rerun.like && !rerun.like->IsLike(device)) return Fitness::kUnlike;
  const bool is_last = rerun.RanOn(agent, device.id);
  if (rerun.old_side) {
    return is_last || (agent == rerun.last.agent && device.IsCpuSlot()) ? Fitness::kBest : Fitness::kSameHost;
  }
  if (is_last && !rerun.was_lost) return Fitness::kSameDevice;
  if (standing != Standing::kTrusted) return Fitness::kDoubted;
  // A host's CPU slots are one and the same hardware.
  return agent != rerun.last.agent || (rerun.like && !device.IsCpuSlot()) ? Fitness::kBest : Fitness::kSameHost;
}

bool Scheduler::HasFitterDevice(const Stage& stage, const Rerun& rerun, Fitness than) const {
  if (than == Fitness::kBest || rerun.IsFirst()) return false;
  // A second opinion is not worth building an environment for, unless a device depends on it.
  const bool is_awaited = IsAwaited(rerun);
  for (const auto& [agent, host] : hosts_) {
    const Preparation preparation = PreparationOf(stage.spec.id, agent);
    const bool counts = preparation == Preparation::kReady ||
                        (is_awaited && than >= Fitness::kSameDevice && preparation < Preparation::kReady);
    if (!counts || !IsOpen(agent, host) || !AllowanceOf(stage, agent, host.last_heard).Admits(rerun.expected)) continue;
    if (!SuitsTurn(stage, rerun, agent)) continue;
    for (const auto& [id, device] : host.devices) {
      if (FitnessFor(rerun, agent, device) >= than || !Matches(stage.spec.runner, device)) continue;
      if (CandidatesFor({stage, rerun.task, rerun.size, rerun.expected, &rerun}, {agent, id}).size() >=
          rerun.size.devices) {
        return true;
      }
    }
  }
  return false;
}

bool Scheduler::HasSecondOpinion(StageId stage, const Rerun& rerun) const {
  return HasFitterDevice(stages_.at(stage), rerun, Fitness::kSameDevice);
}

bool Scheduler::HasOpinionComing(const Place& place) const {
  const auto ran_there = [&](const Rerun& rerun) { return rerun.RanOn(place.agent, place.device); };
  return opinions_under_way_.contains(place) ||
         std::ranges::any_of(paused_reruns_, [&](const auto& paused) { return ran_there(paused.second.rerun); }) ||
         std::ranges::any_of(stages_,
                             [&](const auto& stage) { return std::ranges::any_of(stage.second.reruns, ran_there); });
}

// An opinion that is queued at a lower priority must itself wait for this work, so it holds nothing back.
bool Scheduler::IsHeldForOpinion(const Place& place, int priority) const {
  return opinions_under_way_.contains(place) || std::ranges::any_of(stages_, [&](const auto& entry) {
           const Stage& stage = entry.second;
           return stage.spec.priority >= priority && std::ranges::any_of(stage.reruns, [&](const Rerun& rerun) {
                    return rerun.RanOn(place.agent, place.device) && HasSecondOpinion(stage.spec.id, rerun);
                  });
         });
}

bool Scheduler::IsAwaited(const Rerun& rerun) const {
  const auto awaits = [&](const std::string& id) {
    return StandingOf(rerun.last.agent, id) == Standing::kAwaitingOpinion;
  };
  return awaits(rerun.last.device) || std::ranges::any_of(rerun.last_peers, awaits);
}

bool Scheduler::HasAwaitedRerun(const Stage& stage) const {
  return std::ranges::any_of(stage.reruns, [&](const Rerun& rerun) { return IsAwaited(rerun); });
}

// The host must have the stage's environment. Reserves devices if the rerun cannot start yet.
std::optional<Lease> Scheduler::OfferRerun(Stage& stage, size_t position, const Place& place, absl::Time now) {
  const Rerun& rerun = stage.reruns.at(position);
  if (!AllowanceOf(stage, place.agent, now).Admits(rerun.expected) ||
      MustWaitForOldSide(stage, rerun.old_side, place.agent, now) || !SuitsTurn(stage, rerun, place.agent)) {
    return std::nullopt;
  }
  const Request request = {stage, rerun.task, rerun.size, rerun.expected, &rerun};
  const std::optional<Placement> placement = PlacementFor(request, place, now);
  const DeviceFacts& device = hosts_.at(place.agent).devices.at(place.device);
  if (!placement || HasFitterDevice(stage, rerun, FitnessFor(rerun, place.agent, device))) return std::nullopt;
  if (!placement->IsNow()) {
    Reserve(request, place, *placement, now);
    return std::nullopt;
  }
  if (PreparationOf(stage, rerun.old_side, place.agent) == Preparation::kNone) {
    return OldSidePrepareLease(stage, rerun.old_side, {place.agent, placement->devices.front()});
  }
  Lease lease = RerunLease(stage, rerun, place.agent, *placement);
  stage.reruns.erase(stage.reruns.begin() + static_cast<ptrdiff_t>(position));
  return lease;
}

Lease Scheduler::RerunLease(const Stage& stage, const Rerun& rerun, const std::string& agent,
                            const Placement& placement) const {
  const Purpose own_purpose = rerun.is_control ? Purpose::kControl : Purpose::kTask;
  Lease lease = {.stage = stage.spec.id,
                 .task = rerun.task,
                 .place = {.agent = agent},
                 .purpose = rerun.is_old_turn ? Purpose::kOldSide : own_purpose,
                 .is_alone = rerun.is_alone,
                 .expected = rerun.expected == kUnknownTime && !rerun.IsFirst() ? stage.rerun_time : rerun.expected,
                 .old_side = rerun.is_old_turn ? rerun.old_side : std::nullopt};
  Seat(lease, rerun.size, placement);
  if (!rerun.old_side) lease.after = rerun.LastPlacesApartFrom(lease);
  return lease;
}

}  // namespace harrow::scheduler
