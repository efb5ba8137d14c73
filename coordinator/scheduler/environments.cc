// The part of the Scheduler that knows which hosts have an environment, and which should build it.

#include <algorithm>

#include "coordinator/scheduler/scheduler.h"

namespace harrow::scheduler {

void Scheduler::SetPreparation(JobId job, const std::string& environment, const std::string& agent,
                               Preparation preparation) {
  environments_[job][environment][agent] = preparation;
  idle_may_have_work_ = true;
}

void Scheduler::SetPreparation(StageId stage, const std::string& agent, Preparation preparation) {
  const StageSpec& spec = stages_.at(stage).spec;
  SetPreparation(spec.job, spec.environment, agent, preparation);
}

void Scheduler::SetPreparation(const Lease& prepare, Preparation preparation) {
  const StageSpec& spec = stages_.at(prepare.stage).spec;
  SetPreparation(spec.job, prepare.old_side ? prepare.old_side->environment : spec.environment, prepare.place.agent,
                 preparation);
}

const Scheduler::Preparations& Scheduler::PreparationsOf(JobId job, const std::string& environment) const {
  static const Preparations kNowhere;
  const auto of_job = environments_.find(job);
  if (of_job == environments_.end()) return kNowhere;
  const auto found = of_job->second.find(environment);
  return found == of_job->second.end() ? kNowhere : found->second;
}

const Scheduler::Preparations& Scheduler::PreparationsOf(const Stage& stage) const {
  return PreparationsOf(stage.spec.job, stage.spec.environment);
}

Preparation Scheduler::PreparationOf(JobId job, const std::string& environment, const std::string& agent) const {
  if (environment.empty()) return Preparation::kReady;
  const Preparations& hosts = PreparationsOf(job, environment);
  const auto host = hosts.find(agent);
  return host == hosts.end() ? Preparation::kNone : host->second;
}

Preparation Scheduler::PreparationOf(StageId stage, const std::string& agent) const {
  const StageSpec& spec = stages_.at(stage).spec;
  return PreparationOf(spec.job, spec.environment, agent);
}

bool Scheduler::IsUnpreparable(StageId stage) const {
  const Stage& found = stages_.at(stage);
  if (found.running_tasks > 0 || PreparationsOf(found).empty()) return false;
  std::set<Preparation> seen;
  for (const auto& [agent, host] : hosts_) {
    const Preparation preparation = PreparationOf(stage, agent);
    // A host that has not been heard from since a restart has no devices yet, and may well fit.
    const bool may_help =
        host.devices.empty() && (preparation == Preparation::kReady || preparation == Preparation::kUnderWay);
    if (may_help || (FittingDevices(found, agent) > 0 && (host.online || preparation != Preparation::kNone))) {
      seen.insert(preparation);
    }
  }
  if (seen.contains(Preparation::kReady) || seen.contains(Preparation::kUnderWay)) return false;
  return seen.contains(Preparation::kFailed) || seen == std::set{Preparation::kGivenUp};
}

// None, if they are too few or too small for each task that waits.
size_t Scheduler::FittingDevices(const Stage& stage, const std::string& agent) const {
  if ((!stage.fresh.empty() || !stage.reruns.empty()) && !HasTaskFor(stage, agent, {})) return 0;
  return std::ranges::count_if(hosts_.at(agent).devices, [&](const auto& device) {
    return StandingOf(agent, device.first) < Standing::kOccupied && Matches(stage.spec.runner, device.second);
  });
}

void Scheduler::PausePreparing(JobId job, const std::string& environment, const std::string& agent, absl::Time until) {
  paused_prepares_[job][{environment, agent}] = until;
}

bool Scheduler::IsPreparingPaused(JobId job, const std::string& environment, const std::string& agent, absl::Time now) {
  const auto of_job = paused_prepares_.find(job);
  if (of_job == paused_prepares_.end()) return false;
  const auto until = of_job->second.find({environment, agent});
  if (until == of_job->second.end() || now >= until->second) return false;
  reconsider_at_ = std::min(reconsider_at_, until->second);
  return true;
}

void Scheduler::ForgetEnvironments(JobId job) {
  environments_.erase(job);
  paused_prepares_.erase(job);
}

bool Scheduler::ShouldPrepare(const Stage& stage, const std::string& agent, absl::Time now) {
  if (IsPreparingPaused(stage.spec.job, stage.spec.environment, agent, now) || !NeedsAnotherHost(stage)) return false;
  if (stage.spec.warm_hosts.contains(agent) || !IsSoonerOnOtherHosts(stage, now)) return true;
  // That rests on estimates, and no event says that an attempt is late.
  reconsider_at_ = std::min(reconsider_at_, now + kReconsiderAfter);
  return false;
}

size_t Scheduler::DevicesPreparing(const Stage& stage) const {
  size_t coming = 0;
  for (const auto& [agent, preparation] : PreparationsOf(stage)) {
    if (preparation != Preparation::kUnderWay) continue;
    const Host& host = hosts_.at(agent);
    coming += host.devices.empty() ? 1 : FittingDevices(stage, agent);
  }
  return coming;
}

// Whether the tasks that wait need more devices than the hosts that are preparing will have.
bool Scheduler::NeedsAnotherHost(const Stage& stage) const {
  size_t needed = stage.fresh.devices() + stage.spec.tasks_to_come;
  for (const Rerun& rerun : stage.reruns) needed += rerun.size.devices;
  return needed > DevicesPreparing(stage);
}

// Whether the hosts that have the environment will have started all that waits before another could build it. They
// will, if in that time they have room for every task but the last.
bool Scheduler::IsSoonerOnOtherHosts(const Stage& stage, absl::Time now) const {
  const absl::Duration prepare_time = stage.spec.prepare_time;
  absl::Duration work = stage.fresh.Work();
  if (!stage.reruns.empty()) work += stage.rerun_time * stage.reruns.size();
  if (prepare_time == kUnknownTime || work == kUnknownTime) return false;
  work -= stage.fresh.empty() ? stage.rerun_time : stage.fresh.Shortest();

  absl::Duration room;
  for (const auto& [agent, preparation] : PreparationsOf(stage)) {
    const bool has_it = preparation == Preparation::kReady ||
                        (preparation == Preparation::kUnderWay && stage.spec.warm_hosts.contains(agent));
    const auto host = hosts_.find(agent);
    if (!has_it || host == hosts_.end() || !IsOpen(agent, host->second)) continue;
    if (taken_whole_.contains(agent) || !host->second.reservations.empty()) continue;
    const auto is_too_large = [&, &name = agent](const Size& size) {
      return !CanHold(stage, size, name, Standing::kTrusted);
    };
    if (AnyWaits(stage, {}, is_too_large)) continue;
    if (!AllowanceOf(stage, agent, now + prepare_time).Admits(stage.fresh.Longest())) continue;
    for (const auto& [id, device] : host->second.devices) {
      if (StandingOf(agent, id) != Standing::kTrusted || !Matches(stage.spec.runner, device)) continue;
      room += prepare_time - std::min(prepare_time, TimeUntilFree(stage, host->second, device, now));
    }
  }
  return work < room;
}

// Unknown if the device works for another stage, which it may well go on doing.
absl::Duration Scheduler::TimeUntilFree(const Stage& stage, const Host& host, const DeviceFacts& device,
                                        absl::Time now) const {
  const auto is_anothers = [&](const Tenant& tenant) {
    const auto lease = leases_.find(tenant.attempt);
    return tenant.device == device.id && (lease == leases_.end() || lease->second.stage != stage.spec.id);
  };
  return std::ranges::any_of(host.tenants, is_anothers) ? kUnknownTime : host.WaitFor({}, device, now);
}

Scheduler::Effort Scheduler::EffortOf(const Lease& lease) const {
  if (lease.purpose != Purpose::kPrepare) return Effort::kNone;
  return stages_.at(lease.stage).spec.warm_hosts.contains(lease.place.agent) ? Effort::kReuse : Effort::kBuild;
}

Lease Scheduler::PrepareLease(const Stage& stage, const Place& place) {
  return {.stage = stage.spec.id,
          .place = place,
          .purpose = Purpose::kPrepare,
          .expected = stage.spec.PrepareTimeOn(place.agent)};
}

}  // namespace harrow::scheduler
