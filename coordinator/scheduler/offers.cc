// The part of the Scheduler that finds work for devices with room.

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
  // A round gives each device one task at most, and no card gets a second while another could have its first.
  while (!freed_.empty()) {
    std::erase_if(freed_, [&](const Place& place) { return !MayHaveRoom(place); });
    std::set<Place> round;
    for (auto place = freed_.begin(); place != freed_.end();) {
      const auto here = place++;
      if (hosts_.at(here->agent).IsEmpty(here->device)) round.insert(round.end(), freed_.extract(here));
    }
    OfferAround(round.empty() ? std::exchange(freed_, {}) : std::move(round), now, granted);
  }
  return granted;
}

// Hosts choose in the order of their effort, so that none prepares for a task that another could start sooner.
void Scheduler::OfferAround(std::set<Place> places, absl::Time now, std::vector<Lease>& granted) {
  bool is_any_put_off = true;
  for (const Effort allowed : {Effort::kNone, Effort::kReuse, Effort::kBuild}) {
    if (!std::exchange(is_any_put_off, false)) break;
    for (auto place = places.begin(); place != places.end();) {
      std::optional<Lease> lease = Offer(*place, now);
      const bool is_put_off = lease && EffortOf(*lease) > allowed;
      is_any_put_off = is_any_put_off || is_put_off;
      if (!lease || is_put_off) {
        ++place;
      } else {
        ClearWayFor(*lease, now);
        granted.push_back(Grant(std::move(*lease), now));
        freed_.insert(places.extract(place++));
      }
    }
  }
  idle_.merge(places);
}

// A task that is offered has left its queue. A prepare may still be put off.
std::optional<Lease> Scheduler::Offer(const Place& place, absl::Time now) {
  // A lease that is alone takes its host's other devices with it.
  if (StandingOf(place.agent, place.device) >= Standing::kOccupied || taken_whole_.contains(place.agent) ||
      hosts_.at(place.agent).IsTaken(place.device)) {
    return std::nullopt;
  }
  std::optional<Lease> lease = Redeem(place, now);
  if (lease) return lease;
  const auto wants = [&](const Claim& claim) {
    return std::ranges::any_of(claim.stages, [&](const Stage* stage) { return HasWorkFor(*stage, place); });
  };
  // Another device stands idle until it has its second opinion.
  const auto is_pressing = [&](const Claim& claim) {
    return !standings_.empty() &&
           std::ranges::any_of(claim.stages, [&](const Stage* stage) { return HasAwaitedRerun(*stage); });
  };
  turns_.Offer(now, wants, is_pressing,
               [&](const Claim& claim) { return (lease = OfferTo(claim, place, now)).has_value(); });
  return lease;
}

bool Scheduler::HasWorkFor(const Stage& stage, const Place& place) const {
  return (!stage.fresh.empty() || !stage.reruns.empty()) &&
         Matches(stage.spec.runner, hosts_.at(place.agent).devices.at(place.device));
}

std::optional<Lease> Scheduler::OfferTo(const Claim& claim, const Place& place, absl::Time now) {
  for (Stage* stage : claim.stages) {
    if (std::optional<Lease> lease = OfferReruns(*stage, place, now)) return lease;
  }
  // A choice that does not fit yet ends in a reservation, which leaves less to choose from.
  while (true) {
    std::optional<Choice> best;
    for (Stage* stage : claim.stages) Consider(*stage, place, now, best);
    if (!best) return std::nullopt;
    if (std::optional<Lease> lease = Take(*best, place, now)) return lease;
  }
}

std::optional<Lease> Scheduler::OfferReruns(Stage& stage, const Place& place, absl::Time now) {
  if (stage.reruns.empty() || !HasWorkFor(stage, place)) return std::nullopt;
  const Preparation preparation = PreparationOf(stage.spec.id, place.agent);
  if (preparation == Preparation::kNone && HasAwaitedRerun(stage) && NeedsAnotherHost(stage) &&
      HasTaskFor(stage, place.agent, AllowanceOf(stage, place.agent, now))) {
    const std::optional<Placement> placement =
        PlacementFor({.stage = stage, .expected = stage.spec.PrepareTimeOn(place.agent)}, place, now);
    if (placement) return Take({.stage = &stage, .placement = *placement}, place, now);
  }
  for (size_t position = 0; preparation == Preparation::kReady && position < stage.reruns.size(); ++position) {
    if (std::optional<Lease> lease = OfferRerun(stage, position, place, now)) return lease;
  }
  return std::nullopt;
}

// Puts the stage's best task in place of `best`, if that is more urgent. Or the prepare that must come before it.
void Scheduler::Consider(Stage& stage, const Place& place, absl::Time now, std::optional<Choice>& best) {
  if (!HasWorkFor(stage, place)) return;
  const int order = -static_cast<int>(std::ranges::find(stage.claim->stages, &stage) - stage.claim->stages.begin());
  const auto consider = [&](Choice choice, const Request& request) {
    if (best && choice.urgency <= best->urgency) return;
    if (std::optional<Placement> placement = PlacementFor(request, place, now)) {
      choice.placement = std::move(*placement);
      best = std::move(choice);
    }
  };
  const Preparation own = PreparationOf(stage.spec.id, place.agent);
  const bool is_ready = own == Preparation::kReady;
  if (is_ready ? MustWaitForOldSide(stage, stage.spec.old_side, place.agent, now) : own != Preparation::kNone) return;
  const Allowance allowance = AllowanceOf(stage, place.agent, now);
  if (is_ready && PreparationOf(stage, stage.spec.old_side, place.agent) != Preparation::kNone) {
    stage.fresh.ForEachLongest(allowance.And(GapFor(stage, place, now)), [&](const Waiting& task) {
      consider(
          {{stage.spec.is_needed, task.is_urgent, task.expected, task.size.devices, order, -task.task}, &stage, task},
          {stage, task.task, task.size, task.expected});
    });
    return;
  }
  if (!HasTaskFor(stage, place.agent, allowance)) return;
  if (is_ready ? stage.fresh.empty() : !ShouldPrepare(stage, place.agent, now)) return;
  // A prepare is part of the way to the stage's longest task.
  const absl::Duration prepare_time = stage.spec.PrepareTimeOn(place.agent);
  absl::Duration longest;
  bool is_urgent = false;
  stage.fresh.ForEachLongest(allowance, [&](const Waiting& task) {
    longest = std::max(longest, task.expected);
    is_urgent = is_urgent || task.is_urgent;
  });
  consider({{stage.spec.is_needed, is_urgent, longest + (is_ready ? absl::ZeroDuration() : prepare_time), 1, order, 0},
            &stage},
           {.stage = stage, .expected = prepare_time});
}

// Reserves devices if the choice cannot start yet.
std::optional<Lease> Scheduler::Take(const Choice& choice, const Place& place, absl::Time now) {
  Stage& stage = *choice.stage;
  if (!choice.task) {
    if (!choice.placement.IsNow()) {
      Reserve({.stage = stage}, place, choice.placement, now);
      return std::nullopt;
    }
    const bool is_ready = PreparationOf(stage.spec.id, place.agent) == Preparation::kReady;
    return is_ready ? OldSidePrepareLease(stage, stage.spec.old_side, place) : PrepareLease(stage, place);
  }
  const auto& [task, expected, size, is_urgent] = *choice.task;
  stage.fresh.Remove(*choice.task);
  if (!choice.placement.IsNow()) {
    stage.reruns.push_back({.task = task, .expected = expected, .size = size});
    Reserve({stage, task, size, expected}, place, choice.placement, now);
    return std::nullopt;
  }
  Lease lease = {.stage = stage.spec.id, .task = task, .place = place, .expected = expected};
  Seat(lease, size, choice.placement);
  return lease;
}

}  // namespace harrow::scheduler
