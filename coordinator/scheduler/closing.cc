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

size_t Scheduler::TasksWithin(const Stage& stage, const Allowance& allowance) {
  return stage.fresh.CountWithin(allowance) +
         std::ranges::count_if(stage.reruns, [&](const Rerun& rerun) { return allowance.Admits(rerun.expected); });
}

size_t Scheduler::DemandFor(const DeviceFacts& device, absl::Duration lifetime) const {
  size_t demand = 0;
  for (const auto& [id, stage] : stages_) {
    if (!Matches(stage.spec.runner, device)) continue;
    const absl::Duration left = lifetime - KnownOrNothing(stage.spec.prepare_time);
    const size_t tasks = TasksWithin(stage, AllowanceWithin(left, stage.spec, left > absl::ZeroDuration()));
    demand += tasks - std::min(tasks, DevicesPreparing(stage));
  }
  return demand;
}

}  // namespace harrow::scheduler
