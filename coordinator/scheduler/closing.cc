// The part of the Scheduler that knows about hosts which must stop, as a Slurm allocation must.

#include <algorithm>

#include "coordinator/scheduler/scheduler.h"

namespace harrow::scheduler {
namespace {

// A prepare that has never been seen is hoped to be quick.
absl::Duration KnownOrNothing(absl::Duration time) { return time == kUnknownTime ? absl::ZeroDuration() : time; }

Allowance AllowanceWithin(absl::Duration left, const StageSpec& stage, bool is_early) {
  if (left >= stage.timeout) return {};
  return {.longest = left / kClosingMargin, .admits_unknown = is_early};
}

}  // namespace

void Scheduler::SetClosingTime(const std::string& agent, absl::Time closes_at) {
  hosts_.at(agent).closes_at = closes_at;
}

void Scheduler::SetFirstTaskTime(const std::string& agent, absl::Time time) { hosts_.at(agent).first_task_at = time; }

bool Scheduler::HasWorked(const std::string& agent) const {
  const auto host = hosts_.find(agent);
  return host != hosts_.end() && host->second.first_task_at.has_value();
}

// A task that was never seen could take until its timeout. If that kept it off every such host, it would never be seen,
// so it may start in the first half of a host's working time.
Allowance Scheduler::AllowanceOf(const Stage& stage, const std::string& agent, absl::Time now) const {
  const Host& host = hosts_.at(agent);
  if (host.closes_at == absl::InfiniteFuture()) return {};
  absl::Duration left = host.closes_at - now;
  if (PreparationOf(stage.spec.id, agent) != Preparation::kReady) {
    left -= KnownOrNothing(stage.spec.PrepareTimeOn(agent));
  }
  return AllowanceWithin(left, stage.spec, left > now - host.first_task_at.value_or(now));
}

size_t Scheduler::DemandFor(DeviceFacts device, size_t count, absl::Duration lifetime, size_t enough) const {
  device.is_combinable = true;
  // A device of its kind that is online says how much room it will have.
  for (const auto& [agent, host] : hosts_) {
    for (const auto& [id, known] : host.devices) {
      if (device.capacity || !std::ranges::includes(known.facts, device.facts)) continue;
      device.capacity = known.capacity;
      device.memory_mib = known.memory_mib;
    }
  }
  const auto portion = [&](const Size& size) {
    return size.devices <= count && device.Suits(size) ? device.PortionFor(size) : 0;
  };
  int64_t demand = 0;
  for (const auto& [id, stage] : stages_) {
    if (!Matches(stage.spec.runner, device)) continue;
    const absl::Duration left = lifetime - KnownOrNothing(stage.spec.prepare_time);
    const Allowance allowance = AllowanceWithin(left, stage.spec, left > absl::ZeroDuration());
    const auto coming = static_cast<int64_t>(DevicesPreparing(stage)) * kWholeDevice;
    int64_t needed = stage.fresh.Weigh(allowance, static_cast<int64_t>(enough) * kWholeDevice + coming, portion);
    for (const Rerun& rerun : stage.reruns) needed += allowance.Admits(rerun.expected) ? portion(rerun.size) : 0;
    demand += needed - std::min(needed, coming);
  }
  return std::min<size_t>(enough, (demand + kWholeDevice - 1) / kWholeDevice);
}

}  // namespace harrow::scheduler
