// The part of the Scheduler that keeps devices for a task which needs more than is free, so that smaller ones cannot
// starve it.

#include <algorithm>
#include <utility>

#include "coordinator/scheduler/scheduler.h"

namespace harrow::scheduler {
namespace {

bool HasAnyOf(const Reservation& reservation, const Names& devices) {
  return std::ranges::find_first_of(reservation.devices, devices) != reservation.devices.end();
}

// The offered device need not be among the soonest. A rerun is best suited by one that it has not had.
const std::string& FirstOf(const Placement& placement, const Place& offered, const Rerun* rerun) {
  if (std::ranges::count(placement.devices, offered.device) > 0) return offered.device;
  return *std::ranges::min_element(placement.devices, {}, [&](const std::string& device) {
    return rerun != nullptr && rerun->RanOn(offered.agent, device);
  });
}

}  // namespace

// One that the task has already moves only if these devices will be free sooner.
void Scheduler::Reserve(const Request& request, const Place& place, const Placement& placement, absl::Time now) {
  Stage& stage = stages_.at(request.stage.spec.id);
  if (request.task && stage.reserved_on.contains(*request.task)) {
    const auto is_its_own = [&](const Reservation& r) { return r.stage == stage.spec.id && r.task == request.task; };
    const Host& so_far = hosts_.at(stage.reserved_on.at(*request.task));
    if (now + placement.wait >= std::ranges::find_if(so_far.reservations, is_its_own)->due) return;
    CancelReservationOf(stage, *request.task);
  }
  CancelReservations(place.agent, [&](const Reservation& other) { return HasAnyOf(other, placement.devices); });

  Host& host = hosts_.at(place.agent);
  const Size size = SizeOn(place, request.size);
  host.reservations.push_back({.stage = stage.spec.id,
                               .task = request.task,
                               .size = size,
                               .devices = placement.devices,
                               .first = FirstOf(placement, place, request.rerun),
                               .made_at = now,
                               .due = now + placement.wait,
                               .is_alone = request.IsAlone(),
                               .portion = host.devices.at(place.device).PortionFor(size)});
  stage.claim->held += host.reservations.back().portion;
  if (request.task) stage.reserved_on[*request.task] = place.agent;
  if (!size.share) changed_reservations_.insert(place.agent);
}

// Starts what the device is reserved for, if all its devices have room by now.
std::optional<Lease> Scheduler::Redeem(const Place& place, absl::Time now) {
  Host& host = hosts_.at(place.agent);
  const auto found =
      std::ranges::find_if(host.reservations, [&](const Reservation& r) { return HasAnyOf(r, {place.device}); });
  if (found == host.reservations.end()) return std::nullopt;
  if (host.WaitFor(*found, now) != absl::ZeroDuration()) {
    found->due = now + host.WaitFor(*found, now, found->made_at);
    // No event says that an attempt is late, which opens another gap.
    reconsider_at_ = std::min(reconsider_at_, std::max(found->due, now + kReconsiderAfter));
    return std::nullopt;
  }

  Stage& stage = stages_.at(found->stage);
  const Place first = {place.agent, found->first};
  const std::optional<TaskId> task = found->task;
  CancelReservations(place.agent, [&](const Reservation& r) { return HasAnyOf(r, {place.device}); });
  if (!task) return OfferTo(*stage.claim, place, now);
  if (PreparationOf(stage.spec.id, place.agent) != Preparation::kReady) return std::nullopt;
  return OfferRerun(stage, std::ranges::find(stage.reruns, *task, &Rerun::task) - stage.reruns.begin(), first, now);
}

// Keeping part of a card idle for a task is a waste while its job has much else to do there, and no other job competes.
// A card may be waiting for a second opinion, though.
bool Scheduler::NeedsReservation(const Request& request) const {
  constexpr int kTimesItsLength = 4;
  const Stage& stage = request.stage;
  if (!request.task || request.size.devices > 1 || stage.running_tasks == 0) return true;
  if (request.rerun != nullptr && !request.rerun->IsFirst()) return true;
  const absl::Duration work = stage.fresh.Work();
  return work == kUnknownTime || work / stage.running_tasks <= kTimesItsLength * request.expected ||
         turns_.IsContested(*stage.claim);
}

// To its own task, and to a job of higher priority.
bool Scheduler::YieldsTo(const Reservation& reservation, const Request& request, absl::Time now) const {
  if (reservation.stage == request.stage.spec.id) return request.task && reservation.task == request.task;
  return !reservation.is_alone && turns_.Outranks(*request.stage.claim, *stages_.at(reservation.stage).claim, now);
}

// Which of the stage's tasks the device has time for.
Allowance Scheduler::GapFor(const Stage& stage, const Place& place, absl::Time now) const {
  const Reservation* reservation = hosts_.at(place.agent).ReservationOf(place.device);
  if (reservation == nullptr) return {};
  const bool is_outranked = turns_.Outranks(*stage.claim, *stages_.at(reservation->stage).claim, now);
  return is_outranked && !reservation->is_alone ? Allowance() : reservation->Gap(now);
}

// Ends the lease's own reservation, and those that it will not be done in time for.
void Scheduler::ClearWayFor(const Lease& lease, absl::Time now) {
  if (lease.task) CancelReservationOf(stages_.at(lease.stage), *lease.task);
  CancelReservations(lease.place.agent, [&](const Reservation& reservation) {
    if (!lease.task && !reservation.task && reservation.stage == lease.stage) return true;
    const bool overlaps = HasAnyOf(reservation, {lease.place.device}) || HasAnyOf(reservation, lease.peers);
    return overlaps && !reservation.Gap(now).Admits(lease.expected);
  });
}

// Their tasks stay at the front of their stages.
void Scheduler::CancelReservations(const std::string& agent, absl::FunctionRef<bool(const Reservation&)> is_over) {
  const auto host = hosts_.find(agent);
  if (host == hosts_.end()) return;
  std::erase_if(host->second.reservations, [&](const Reservation& reservation) {
    if (!is_over(reservation)) return false;
    Stage& stage = stages_.at(reservation.stage);
    stage.claim->held -= reservation.portion;
    if (reservation.task) stage.reserved_on.erase(*reservation.task);
    for (const std::string& device : reservation.devices) freed_.insert({agent, device});
    if (!reservation.size.share) changed_reservations_.insert(agent);
    return true;
  });
}

void Scheduler::CancelReservations(const std::string& agent) {
  CancelReservations(agent, [](const Reservation&) { return true; });
}

void Scheduler::CancelReservationOf(Stage& stage, TaskId task) {
  const auto found = stage.reserved_on.find(task);
  if (found == stage.reserved_on.end()) return;
  const std::string agent = found->second;
  CancelReservations(agent, [&](const Reservation& r) { return r.stage == stage.spec.id && r.task == task; });
}

std::map<std::string, std::map<std::string, TaskId>> Scheduler::TakeChangedReservations() {
  std::map<std::string, std::map<std::string, TaskId>> changed;
  for (const std::string& agent : std::exchange(changed_reservations_, {})) {
    std::map<std::string, TaskId>& tasks = changed[agent];
    if (!hosts_.contains(agent)) continue;
    for (const Reservation& reservation : hosts_.at(agent).reservations) {
      if (!reservation.task || reservation.size.share) continue;
      for (const std::string& device : reservation.devices) tasks[device] = *reservation.task;
    }
  }
  return changed;
}

}  // namespace harrow::scheduler
