#include "coordinator/scheduler/host.h"

#include <algorithm>
#include <utility>

namespace harrow::scheduler {
namespace {

using DeviceSet = std::vector<const DeviceFacts*>;

// Each kind of link is worth more than any number of the next.
int64_t Closeness(const DeviceFacts& a, const DeviceFacts& b) {
  const auto card = a.facts.find("card");
  if (card != a.facts.end() && !card->second.empty() && card->second == b.facts.at("card")) return 1'000'000;
  if (std::ranges::count(a.linked_ids, b.id) > 0) return 1000;
  return a.first_cpu && a.first_cpu == b.first_cpu ? 1 : 0;
}

// Grows a set from one device by always adding the closest. Returns the closeness of all its pairs, and the set.
std::pair<int64_t, DeviceSet> GrowSet(const DeviceFacts* seed, DeviceSet others, size_t size) {
  std::erase(others, seed);
  DeviceSet set = {seed};
  int64_t sum = 0;
  const auto closeness_to_set = [&](const DeviceFacts* other) {
    int64_t closeness = 0;
    for (const DeviceFacts* member : set) closeness += Closeness(*member, *other);
    return closeness;
  };
  while (set.size() < size) {
    const auto closest = std::ranges::max_element(others, {}, closeness_to_set);
    sum += closeness_to_set(*closest);
    set.push_back(*closest);
    others.erase(closest);
  }
  return {sum, set};
}

DeviceSet BestLinked(const DeviceSet& candidates, size_t size) {
  if (candidates.size() == size) return candidates;
  std::pair<int64_t, DeviceSet> best = {-1, {}};
  for (const DeviceFacts* seed : candidates) {
    if (auto grown = GrowSet(seed, candidates, size); grown.first > best.first) best = std::move(grown);
  }
  return best.second;
}

}  // namespace

bool Host::IsEmpty(const std::string& device) const {
  return std::ranges::count(tenants, device, &Tenant::device) == 0;
}

bool Host::IsTaken(const std::string& device) const {
  return std::ranges::any_of(tenants, [&](const Tenant& tenant) { return !tenant.share && tenant.device == device; });
}

const Reservation* Host::ReservationOf(const std::string& device) const {
  const auto found = std::ranges::find_if(reservations, [&](const Reservation& reservation) {
    return std::ranges::count(reservation.devices, device) > 0;
  });
  return found == reservations.end() ? nullptr : &*found;
}

absl::Duration Host::WaitFor(const Size& size, const DeviceFacts& device, absl::Time now, absl::Time started_by) const {
  std::vector<std::pair<absl::Duration, const Tenant*>> last_to_leave;
  for (const Tenant& tenant : tenants) {
    if (tenant.device != device.id || tenant.started_at > started_by) continue;
    last_to_leave.emplace_back(TimeLeft(tenant.expected, now - tenant.started_at), &tenant);
  }
  std::ranges::sort(last_to_leave, std::greater());
  std::optional<Share> together = device.ShareFor(size);
  if (together && excess_mib.contains(device.id)) together->card_mib += excess_mib.at(device.id);
  for (const auto& [left, tenant] : last_to_leave) {
    together = together && tenant->share ? std::optional(*together + *tenant->share) : std::nullopt;
    if (!together || !together->FitsIn(device.capacity.value_or(Share()))) return std::max(left, absl::Nanoseconds(1));
  }
  return absl::ZeroDuration();
}

absl::Duration Host::WaitFor(const Reservation& reservation, absl::Time now, absl::Time started_by) const {
  if (reservation.is_alone) return tenants.empty() ? absl::ZeroDuration() : kUnknownTime;
  absl::Duration wait;
  for (const std::string& id : reservation.devices) {
    wait = std::max(wait, WaitFor(reservation.size, devices.at(id), now, started_by));
  }
  return wait;
}

std::optional<Placement> Host::Choose(std::span<const DeviceFacts* const> candidates, const Size& size,
                                      absl::Time now) const {
  if (candidates.size() < size.devices) return std::nullopt;
  std::vector<absl::Duration> waits;
  for (const DeviceFacts* device : candidates) waits.push_back(WaitFor(size, *device, now));
  std::vector<absl::Duration> soonest_first = waits;
  std::ranges::sort(soonest_first);
  Placement placement = {.wait = soonest_first[size.devices - 1]};

  DeviceSet in_time;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (waits[i] <= placement.wait) in_time.push_back(candidates[i]);
  }
  for (const DeviceFacts* device : BestLinked(in_time, size.devices)) placement.devices.push_back(device->id);
  return placement;
}

}  // namespace harrow::scheduler
