// The part of the Scheduler that says which devices a task could have, and when.

#include <algorithm>

#include "coordinator/scheduler/scheduler.h"

namespace harrow::scheduler {
namespace {

// A second opinion is worth most from other cards, so it has only as many of the last ones as it cannot do without.
void AvoidLastDevices(const Rerun& rerun, const std::string& agent, std::vector<const DeviceFacts*>& candidates) {
  const auto last = std::ranges::stable_partition(
      candidates, [&](const DeviceFacts* device) { return !rerun.RanOn(agent, device->id); });
  std::ranges::stable_partition(
      last, [&](const DeviceFacts* device) { return std::ranges::count(rerun.implicated, device->id) == 0; });
  const size_t others = candidates.size() - last.size();
  candidates.resize(std::min(candidates.size(), std::max<size_t>(others, rerun.size.devices)));
}

}  // namespace

// Where the request could start now, by way of this device. Or else what could be reserved for it.
std::optional<Placement> Scheduler::PlacementFor(const Request& request, const Place& place, absl::Time now) const {
  const Host& host = hosts_.at(place.agent);
  const Reservation* here = host.ReservationOf(place.device);
  const bool is_anothers = here != nullptr && !YieldsTo(*here, request, now);
  if (is_anothers && !here->Gap(now).Admits(request.expected)) return std::nullopt;
  const bool may_reserve = !is_anothers && NeedsReservation(request);
  const Size size = SizeOn(place, request.size);
  if (!may_reserve && host.WaitFor(size, host.devices.at(place.device), now) != absl::ZeroDuration()) {
    return std::nullopt;
  }

  const std::vector<const DeviceFacts*> candidates = CandidatesFor(request, place);
  if (candidates.size() < size.devices) return std::nullopt;
  const auto ends_in_time = [&](const Reservation& other) { return other.Gap(now).Admits(request.expected); };
  std::optional<Placement> at_once = host.Choose(Unreserved(request, host, candidates, now, ends_in_time), size, now);
  if (at_once && at_once->IsNow() && (!request.IsAlone() || host.tenants.empty())) return at_once;
  return may_reserve ? PlacementToReserve(request, place, candidates, now) : std::nullopt;
}

std::optional<Placement> Scheduler::PlacementToReserve(const Request& request, const Place& place,
                                                       const std::vector<const DeviceFacts*>& candidates,
                                                       absl::Time now) const {
  const Host& host = hosts_.at(place.agent);
  if (request.IsAlone()) return Placement{KeysOf(host.devices), kUnknownTime};
  const auto is_same_prepare = [&](const Reservation& r) { return !r.task && r.stage == request.stage.spec.id; };
  if (!request.task && std::ranges::any_of(host.reservations, is_same_prepare)) return std::nullopt;
  // Or else a host on which some card is always reserved would never be free for a wider task.
  const auto is_narrower = [&](const Reservation& other) {
    return !other.is_alone && other.size.devices < request.size.devices &&
           turns_.LevelOf(*stages_.at(other.stage).claim, now) <= turns_.LevelOf(*request.stage.claim, now);
  };
  std::optional<Placement> placement =
      host.Choose(Unreserved(request, host, candidates, now, is_narrower), SizeOn(place, request.size), now);
  const bool is_too_late = placement && placement->wait != kUnknownTime &&
                           !AllowanceOf(request.stage, place.agent, now + placement->wait).Admits(request.expected);
  return is_too_late && request.task ? std::nullopt : placement;
}

std::vector<const DeviceFacts*> Scheduler::Unreserved(
    const Request& request, const Host& host, std::vector<const DeviceFacts*> devices, absl::Time now,
    absl::FunctionRef<bool(const Reservation&)> is_no_obstacle) const {
  std::erase_if(devices, [&](const DeviceFacts* device) {
    const Reservation* reservation = host.ReservationOf(device->id);
    return reservation != nullptr && !YieldsTo(*reservation, request, now) && !is_no_obstacle(*reservation);
  });
  return devices;
}

// Whatever runs on them, and whoever has reserved them.
std::vector<const DeviceFacts*> Scheduler::CandidatesFor(const Request& request, const Place& place) const {
  const Host& host = hosts_.at(place.agent);
  const DeviceFacts& first = host.devices.at(place.device);
  if (!MayUse(request, place.agent, first)) return {};
  std::vector<const DeviceFacts*> candidates = {&first};
  if (request.size.devices == 1) return candidates;
  for (const auto& [id, device] : host.devices) {
    if (id != place.device && device.IsLike(first) && Matches(request.stage.spec.runner, device) &&
        MayUse(request, place.agent, device)) {
      candidates.push_back(&device);
    }
  }
  if (request.rerun != nullptr && !request.rerun->old_side) AvoidLastDevices(*request.rerun, place.agent, candidates);
  return candidates;
}

bool Scheduler::MayUse(const Request& request, const std::string& agent, const DeviceFacts& device) const {
  if (!device.Suits(request.size)) return false;
  const Stage& stage = request.stage;
  switch (StandingOf(agent, device.id)) {
    case Standing::kTrusted:
    case Standing::kDoubted: return true;
    case Standing::kAwaitingOpinion:
      return !request.task || (request.rerun != nullptr && !request.rerun->IsFirst()) ||
             !IsHeldForOpinion({agent, device.id}, stage.spec.priority);
    case Standing::kSuspect:
      return request.task ? !HasSoundHost(stage, request.size)
                          : AnyWaits(stage, {}, [&](const Size& size) { return !HasSoundHost(stage, size); });
    default: return false;
  }
}

// A failure on a shared card says nothing about the card, so one that is in doubt runs a task at a time.
Size Scheduler::SizeOn(const Place& place, const Size& size) const {
  return size.share && StandingOf(place.agent, place.device) != Standing::kTrusted ? size.Unshared() : size;
}

void Scheduler::Seat(Lease& lease, const Size& size, const Placement& placement) const {
  Names devices = placement.devices;
  std::ranges::sort(devices);
  lease.place.device = devices.front();
  lease.peers.assign(devices.begin() + 1, devices.end());
  const DeviceFacts& device = hosts_.at(lease.place.agent).devices.at(lease.place.device);
  lease.share = device.ShareFor(SizeOn(lease.place, size));
  lease.portion = device.PortionFor(SizeOn(lease.place, size));
}

std::optional<Names> Scheduler::PeersForProbe(StageId stage, const Place& place, const Size& size,
                                              const Names& eligible, absl::Time now) const {
  const Host& host = hosts_.at(place.agent);
  const DeviceFacts& suspect = host.devices.at(place.device);
  if (!suspect.Suits(size)) return std::nullopt;
  if (size.devices == 1) return Names();
  std::vector<const DeviceFacts*> sound;
  for (const auto& [id, device] : host.devices) {
    if (std::ranges::count(eligible, id) > 0 && host.IsEmpty(id) && StandingOf(place.agent, id) < Standing::kOccupied &&
        id != place.device && device.Suits(size) && device.IsLike(suspect) && Fits(stage, {place.agent, id})) {
      sound.push_back(&device);
    }
  }
  const std::optional<Placement> placement = host.Choose(sound, {.devices = size.devices - 1}, now);
  return placement ? std::optional(placement->devices) : std::nullopt;
}

// Whether the host has the devices for such a task, none of which stands worse than this.
bool Scheduler::CanHold(const Stage& stage, const Size& size, const std::string& agent, Standing worst) const {
  std::vector<const DeviceFacts*> fitting;
  for (const auto& [id, device] : hosts_.at(agent).devices) {
    if (StandingOf(agent, id) > worst || !device.Suits(size) || !Matches(stage.spec.runner, device)) continue;
    if (size.devices == 1) return true;
    fitting.push_back(&device);
  }
  return AreEnoughFor(size, fitting);
}

bool Scheduler::HasSoundHost(const Stage& stage, const Size& size) const {
  return std::ranges::any_of(hosts_, [&](const auto& entry) {
    const auto& [agent, host] = entry;
    return IsOpen(agent, host) && PreparationOf(stage.spec.id, agent) < Preparation::kFailed &&
           HasTaskFor(stage, agent, AllowanceOf(stage, agent, host.last_heard)) &&
           CanHold(stage, size, agent, Standing::kAwaitingOpinion);
  });
}

bool Scheduler::HasTaskFor(const Stage& stage, const std::string& agent, const Allowance& allowance) const {
  return AnyWaits(stage, allowance, [&](const Size& size) { return CanHold(stage, size, agent, Standing::kSuspect); });
}

bool Scheduler::AnyWaits(const Stage& stage, const Allowance& allowance,
                         absl::FunctionRef<bool(const Size&)> has_size) {
  bool is_found = false;
  stage.fresh.ForEachLongest(allowance, [&](const Waiting& task) { is_found = is_found || has_size(task.size); });
  return is_found || std::ranges::any_of(stage.reruns, [&](const Rerun& rerun) {
           return allowance.Admits(rerun.expected) && has_size(rerun.size);
         });
}

bool Scheduler::IsStranded(StageId stage) const {
  const Stage& found = stages_.at(stage);
  const auto can_be_held = [&](const Size& size, Standing worst) {
    return std::ranges::any_of(hosts_, [&](const auto& host) { return CanHold(found, size, host.first, worst); });
  };
  const auto any_can_be_held = [&](Standing worst) {
    // While some of it runs, it is stranded only if nothing at all could.
    if (found.running_tasks > 0 || found.paused_tasks > 0 || IsDrained(stage)) return can_be_held({}, worst);
    return AnyWaits(found, {}, [&](const Size& size) { return can_be_held(size, worst); });
  };
  return !any_can_be_held(Standing::kOccupied) && any_can_be_held(Standing::kQuarantined);
}

}  // namespace harrow::scheduler
