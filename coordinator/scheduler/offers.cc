// The part of the Scheduler that finds work for free devices.

#include <algorithm>
#include <utility>

#include "coordinator/scheduler/scheduler.h"

namespace harrow::scheduler {

std::vector<Lease> Scheduler::Dispatch(absl::Time now) {
  ResumeReruns(now);
  std::vector<Lease> granted = GrantKeptDevices(now);
  if (std::exchange(idle_may_have_work_, false) || now >= reconsider_at_) {
    reconsider_at_ = absl::InfiniteFuture();
    freed_.merge(idle_);
  }
  std::erase_if(freed_, [&](const Place& place) { return !IsFree(place); });
  // Hosts choose in the order of their effort, so that none prepares for a task that another could start sooner.
  bool is_any_put_off = true;
  for (const Effort allowed : {Effort::kNone, Effort::kReuse, Effort::kBuild}) {
    if (!std::exchange(is_any_put_off, false)) break;
    for (auto place = freed_.begin(); place != freed_.end();) {
      std::optional<Lease> lease = Offer(*place, now);
      const bool is_put_off = lease && EffortOf(*lease) > allowed;
      is_any_put_off = is_any_put_off || is_put_off;
      if (!lease || is_put_off) {
        ++place;
      } else {
        granted.push_back(Grant(std::move(*lease), now));
        place = freed_.erase(place);
      }
    }
  }
  idle_.merge(freed_);
  freed_.clear();
  return granted;
}

// A task that is offered has left its queue. A prepare may still be put off.
std::optional<Lease> Scheduler::Offer(const Place& place, absl::Time now) {
  const Standing standing = StandingOf(place.agent, place.device);
  // A lease that is alone takes its host's other devices with it.
  if (standing >= Standing::kOccupied || taken_whole_.contains(place.agent)) return std::nullopt;
  if (reservations_.contains(place.agent)) return OfferReserved(place);
  const DeviceFacts& device = hosts_.at(place.agent).devices.at(place.device);
  std::optional<Lease> lease;
  const auto wants = [&](const Claim& claim) {
    return std::ranges::any_of(claim.stages, [&](const Stage* stage) { return HasWorkFor(*stage, device, standing); });
  };
  // Another device stands idle until it has its second opinion.
  const auto is_pressing = [&](const Claim& claim) {
    return !standings_.empty() &&
           std::ranges::any_of(claim.stages, [&](const Stage* stage) { return HasAwaitedRerun(*stage); });
  };
  const auto takes = [&](const Claim& claim) {
    lease = OfferReruns(claim, place, now);
    if (lease || reservations_.contains(place.agent)) return true;
    lease = OfferFresh(claim, place, now);
    return lease.has_value();
  };
  turns_.Offer(now, wants, is_pressing, takes);
  return lease;
}

bool Scheduler::HasWorkFor(const Stage& stage, const DeviceFacts& device, Standing standing) const {
  if ((stage.fresh.empty() && stage.reruns.empty()) || !Matches(stage.spec.runner, device)) return false;
  return standing != Standing::kSuspect || !HasSoundDevice(stage);
}

std::optional<Lease> Scheduler::OfferReruns(const Claim& claim, const Place& place, absl::Time now) {
  for (Stage* stage : claim.stages) {
    if (stage->reruns.empty() ||
        !HasWorkFor(*stage, hosts_.at(place.agent).devices.at(place.device), StandingOf(place.agent, place.device))) {
      continue;
    }
    const Allowance allowance = AllowanceOf(*stage, place.agent, now);
    if (TasksWithin(*stage, allowance) == 0) continue;
    const Preparation preparation = PreparationOf(stage->spec.id, place.agent);
    if (preparation == Preparation::kNone && HasAwaitedRerun(*stage) && NeedsAnotherHost(*stage)) {
      return PrepareLease(*stage, place);
    }
    if (preparation != Preparation::kReady) continue;
    std::optional<Lease> rerun = OfferRerun(*stage, place, allowance, now);
    if (rerun || reservations_.contains(place.agent)) return rerun;
  }
  return std::nullopt;
}

std::optional<Lease> Scheduler::OfferFresh(const Claim& claim, const Place& place, absl::Time now) {
  const DeviceFacts& device = hosts_.at(place.agent).devices.at(place.device);
  const Standing standing = StandingOf(place.agent, place.device);
  const bool is_held = standing == Standing::kAwaitingOpinion && IsHeldForOpinion(place, claim.priority);
  Stage* best = nullptr;
  std::pair<bool, absl::Duration> best_urgency;
  for (Stage* stage : claim.stages) {
    if (stage->fresh.empty() && stage->reruns.empty()) continue;
    const Preparation preparation = PreparationOf(stage->spec.id, place.agent);
    const bool is_ready = preparation == Preparation::kReady;
    const Allowance allowance = AllowanceOf(*stage, place.agent, now);
    const std::optional<absl::Duration> longest = stage->fresh.LongestWithin(allowance);
    if (!longest && TasksWithin(*stage, allowance) == 0) continue;
    // A prepare is part of the way to the stage's longest task.
    const std::pair urgency(stage->spec.is_needed,
                            longest.value_or(absl::ZeroDuration()) +
                                (is_ready ? absl::ZeroDuration() : stage->spec.PrepareTimeOn(place.agent)));
    if ((best != nullptr && urgency <= best_urgency) || !HasWorkFor(*stage, device, standing)) continue;
    if (is_ready && MustWaitForOldSide(*stage, stage->spec.old_side, place.agent, now)) continue;
    if (is_ready ? longest && !is_held : preparation == Preparation::kNone && ShouldPrepare(*stage, place.agent, now)) {
      best = stage;
      best_urgency = urgency;
    }
  }
  if (best == nullptr) return std::nullopt;
  return FreshLease(*best, place, now);
}

// The stage's longest task, or the prepare that must come before it.
Lease Scheduler::FreshLease(Stage& stage, const Place& place, absl::Time now) {
  if (PreparationOf(stage.spec.id, place.agent) != Preparation::kReady) return PrepareLease(stage, place);
  if (PreparationOf(stage, stage.spec.old_side, place.agent) == Preparation::kNone) {
    return OldSidePrepareLease(stage, stage.spec.old_side, place);
  }
  const auto [task, expected] = stage.fresh.TakeLongest(AllowanceOf(stage, place.agent, now));
  return Lease{.stage = stage.spec.id, .task = task, .place = place, .expected = expected};
}

}  // namespace harrow::scheduler
