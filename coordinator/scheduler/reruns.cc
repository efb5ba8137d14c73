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
  CancelReservation(place.agent);
  idle_may_have_work_ = true;
}

void Scheduler::ClearStandings(const std::string& agent) {
  std::erase_if(standings_, [&](const auto& entry) { return entry.first.agent == agent; });
}

void Scheduler::SetOccupied(const std::string& agent, const std::vector<std::string>& devices) {
  std::erase_if(occupied_, [&](const Place& place) { return place.agent == agent; });
  for (const std::string& device : devices) occupied_.insert({agent, device});
  CancelReservation(agent);
  idle_may_have_work_ = true;
}

void Scheduler::SetResting(const std::string& agent, bool is_resting) {
  if (is_resting) {
    resting_.insert(agent);
    CancelReservation(agent);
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

bool Scheduler::IsStranded(StageId stage) const {
  bool has_fit = false;
  for (const auto& [agent, host] : hosts_) {
    for (const auto& [id, device] : host.devices) {
      if (!Matches(stages_.at(stage).spec.runner, device)) continue;
      if (StandingOf(agent, id) != Standing::kQuarantined) return false;
      has_fit = true;
    }
  }
  return has_fit;
}

bool Scheduler::HasSoundDevice(const Stage& stage) const {
  for (const auto& [agent, host] : hosts_) {
    if (!IsOpen(agent, host) || PreparationOf(stage.spec.id, agent) >= Preparation::kFailed) continue;
    if (TasksWithin(stage, AllowanceOf(stage, agent, host.last_heard)) == 0) continue;
    for (const auto& [id, device] : host.devices) {
      if (StandingOf(agent, id) < Standing::kSuspect && Matches(stage.spec.runner, device)) return true;
    }
  }
  return false;
}

Scheduler::Fitness Scheduler::FitnessFor(const Rerun& rerun, const std::string& agent,
                                         const DeviceFacts& device) const {
  const Standing standing = StandingOf(agent, device.id);
  if (standing >= Standing::kSuspect) return standing == Standing::kSuspect ? Fitness::kSuspect : Fitness::kOut;
  if (rerun.like && !rerun.like->IsLike(device)) return Fitness::kUnlike;
  const bool is_last = agent == rerun.last.agent && device.id == rerun.last.device;
  if (rerun.old_side) {
    return is_last || (agent == rerun.last.agent && device.IsCpuSlot()) ? Fitness::kBest : Fitness::kSameHost;
  }
  if (is_last && !rerun.was_lost) return Fitness::kSameDevice;
  if (standing != Standing::kTrusted) return Fitness::kDoubted;
  // A host's CPU slots are one and the same hardware.
  return agent != rerun.last.agent || (rerun.like && !device.IsCpuSlot()) ? Fitness::kBest : Fitness::kSameHost;
}

bool Scheduler::HasFitterDevice(const Stage& stage, const Rerun& rerun, Fitness than) const {
  if (than == Fitness::kBest) return false;
  // A second opinion is not worth building an environment for, unless a device depends on it.
  const bool is_awaited = StandingOf(rerun.last.agent, rerun.last.device) == Standing::kAwaitingOpinion;
  for (const auto& [agent, host] : hosts_) {
    const Preparation preparation = PreparationOf(stage.spec.id, agent);
    const bool counts = preparation == Preparation::kReady ||
                        (is_awaited && than >= Fitness::kSameDevice && preparation < Preparation::kReady);
    if (!counts || !IsOpen(agent, host) || !AllowanceOf(stage, agent, host.last_heard).Admits(rerun.expected)) continue;
    if (!SuitsTurn(stage, rerun, agent)) continue;
    for (const auto& [id, device] : host.devices) {
      if (FitnessFor(rerun, agent, device) < than && Matches(stage.spec.runner, device)) return true;
    }
  }
  return false;
}

bool Scheduler::HasSecondOpinion(StageId stage, const Rerun& rerun) const {
  return HasFitterDevice(stages_.at(stage), rerun, Fitness::kSameDevice);
}

bool Scheduler::HasOpinionComing(const Place& place) const {
  const auto ran_there = [&](const auto& paused) { return paused.second.rerun.last == place; };
  return opinions_under_way_.contains(place) || std::ranges::any_of(paused_reruns_, ran_there) ||
         std::ranges::any_of(stages_, [&](const auto& entry) {
           return std::ranges::count(entry.second.reruns, place, &Rerun::last) > 0;
         });
}

// An opinion that is queued at a lower priority must itself wait for this work, so it holds nothing back.
bool Scheduler::IsHeldForOpinion(const Place& place, int priority) const {
  return opinions_under_way_.contains(place) || std::ranges::any_of(stages_, [&](const auto& entry) {
           const Stage& stage = entry.second;
           return stage.spec.priority >= priority && std::ranges::any_of(stage.reruns, [&](const Rerun& rerun) {
                    return rerun.last == place && HasSecondOpinion(stage.spec.id, rerun);
                  });
         });
}

bool Scheduler::HasAwaitedRerun(const Stage& stage) const {
  return std::ranges::any_of(stage.reruns, [&](const Rerun& rerun) {
    return StandingOf(rerun.last.agent, rerun.last.device) == Standing::kAwaitingOpinion;
  });
}

std::optional<Lease> Scheduler::OfferRerun(Stage& stage, const Place& place, const Allowance& allowance,
                                           absl::Time now) {
  const DeviceFacts& device = hosts_.at(place.agent).devices.at(place.device);
  const auto found = std::ranges::find_if(stage.reruns, [&](const Rerun& rerun) {
    return allowance.Admits(rerun.expected) && !MustWaitForOldSide(stage, rerun.old_side, place.agent, now) &&
           SuitsTurn(stage, rerun, place.agent) &&
           !HasFitterDevice(stage, rerun, FitnessFor(rerun, place.agent, device));
  });
  if (found == stage.reruns.end()) return std::nullopt;
  if (PreparationOf(stage, found->old_side, place.agent) == Preparation::kNone) {
    return OldSidePrepareLease(stage, found->old_side, place);
  }
  const Rerun rerun = std::move(*found);
  stage.reruns.erase(found);
  if (!rerun.is_alone) return RerunLease(stage.spec.id, rerun, place);
  reservations_[place.agent] = {.stage = stage.spec.id, .device = place.device, .rerun = rerun};
  return OfferReserved(place);
}

std::optional<Lease> Scheduler::OfferReserved(const Place& place) {
  if (reservations_.at(place.agent).device != place.device || !hosts_.at(place.agent).taken.empty()) {
    return std::nullopt;
  }
  const Reservation reservation = std::move(reservations_.extract(place.agent).mapped());
  return RerunLease(reservation.stage, reservation.rerun, place);
}

void Scheduler::CancelReservation(const std::string& agent) {
  if (const auto reserved = reservations_.extract(agent)) {
    EnqueueRerun(reserved.mapped().stage, reserved.mapped().rerun);
  }
}

Lease Scheduler::RerunLease(StageId stage, const Rerun& rerun, const Place& place) const {
  const Purpose own_purpose = rerun.is_control ? Purpose::kControl : Purpose::kTask;
  return {.stage = stage,
          .task = rerun.task,
          .place = place,
          .purpose = rerun.is_old_turn ? Purpose::kOldSide : own_purpose,
          .is_alone = rerun.is_alone,
          .after = rerun.last == place || rerun.old_side ? std::nullopt : std::optional(rerun.last),
          .expected = stages_.at(stage).rerun_time,
          .old_side = rerun.is_old_turn ? rerun.old_side : std::nullopt};
}

}  // namespace harrow::scheduler
