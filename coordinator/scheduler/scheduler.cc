#include "coordinator/scheduler/scheduler.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace harrow::scheduler {
namespace {

enum class Fitness : std::uint8_t { kBest, kSameHost, kSameDevice, kUnlike };

Fitness FitnessFor(const Rerun& rerun, const std::string& agent, const DeviceFacts& device) {
  if (rerun.like && !rerun.like->IsLike(device)) return Fitness::kUnlike;
  if (agent != rerun.last.agent) return Fitness::kBest;
  if (device.id == rerun.last.device) return Fitness::kSameDevice;
  // A host's CPU slots are one and the same hardware.
  return rerun.like && !device.IsCpuSlot() ? Fitness::kBest : Fitness::kSameHost;
}

}  // namespace

Scheduler::Scheduler(absl::Duration lease_timeout, std::function<AttemptId()> new_attempt_id)
    : lease_timeout_(lease_timeout), new_attempt_id_(std::move(new_attempt_id)) {}

void Scheduler::AddStage(StageSpec spec) {
  Stage& stage = stages_[spec.id];
  stage.spec = std::move(spec);
  const auto rank = [](const Stage* s) {
    return std::tuple(-s->spec.priority, s->spec.job, !s->spec.is_needed, s->spec.id);
  };
  order_.insert(std::ranges::upper_bound(order_, rank(&stage), {}, rank), &stage);
}

void Scheduler::Enqueue(StageId stage, TaskId task) {
  stages_.at(stage).fresh.push_back(task);
  idle_may_have_work_ = true;
}

void Scheduler::EnqueueRerun(StageId stage, Rerun rerun) {
  stages_.at(stage).reruns.push_back(std::move(rerun));
  idle_may_have_work_ = true;
}

bool Scheduler::IsDrained(StageId stage) const {
  const Stage& found = stages_.at(stage);
  return found.fresh.empty() && found.reruns.empty() && found.running_tasks == 0;
}

std::vector<Lease> Scheduler::RemoveStage(StageId stage) {
  std::vector<Lease> ended;
  for (const auto& [attempt, lease] : leases_) {
    if (lease.stage == stage) ended.push_back(lease);
  }
  for (const Lease& lease : ended) End(lease.attempt);
  std::erase(order_, &stages_.at(stage));
  stages_.erase(stage);
  return ended;
}

void Scheduler::SetPreparation(StageId stage, const std::string& agent, Preparation preparation) {
  const StageSpec& spec = stages_.at(stage).spec;
  environments_[spec.job][spec.environment][agent] = preparation;
  idle_may_have_work_ = true;
}

const Scheduler::Preparations& Scheduler::PreparationsOf(const Stage& stage) const {
  static const Preparations kNowhere;
  const auto job = environments_.find(stage.spec.job);
  if (job == environments_.end()) return kNowhere;
  const auto environment = job->second.find(stage.spec.environment);
  return environment == job->second.end() ? kNowhere : environment->second;
}

Preparation Scheduler::PreparationOf(StageId stage, const std::string& agent) const {
  const Stage& found = stages_.at(stage);
  if (found.spec.environment.empty()) return Preparation::kReady;
  const Preparations& hosts = PreparationsOf(found);
  const auto host = hosts.find(agent);
  return host == hosts.end() ? Preparation::kNone : host->second;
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
    if (may_help || (FittingDevices(found, host) > 0 && (host.online || preparation != Preparation::kNone))) {
      seen.insert(preparation);
    }
  }
  if (seen.contains(Preparation::kReady) || seen.contains(Preparation::kUnderWay)) return false;
  return seen.contains(Preparation::kFailed) || seen == std::set{Preparation::kGivenUp};
}

size_t Scheduler::FittingDevices(const Stage& stage, const Host& host) {
  return std::ranges::count_if(host.devices,
                               [&](const auto& device) { return Matches(stage.spec.runner, device.second); });
}

void Scheduler::ForgetEnvironments(JobId job) { environments_.erase(job); }

Scheduler::Differences Scheduler::Connect(const std::string& agent, std::vector<DeviceFacts> devices,
                                          const std::set<std::pair<AttemptId, std::string>>& held, absl::Time now) {
  Differences differences;
  auto taken = held;
  for (const Lease& lease : LeasesOf(agent)) {
    if (taken.emplace(lease.attempt, lease.place.device).second) differences.absent.push_back(lease);
  }
  for (const auto& [attempt, device] : held) {
    if (!leases_.contains(attempt)) differences.ended.push_back(attempt);
  }
  Host& host = hosts_[agent] = {.online = true, .last_heard = now, .taken = std::move(taken)};
  for (DeviceFacts& device : devices) {
    freed_.insert({agent, device.id});
    host.devices[device.id] = std::move(device);
  }
  idle_may_have_work_ = true;
  return differences;
}

void Scheduler::Disconnect(const std::string& agent) {
  if (const auto host = hosts_.find(agent); host != hosts_.end()) host->second.online = false;
  // Reruns and prepares that waited for this host must now go elsewhere.
  idle_may_have_work_ = true;
}

void Scheduler::Renew(const std::string& agent, absl::Time now) { hosts_[agent].last_heard = now; }

void Scheduler::RenewAll(absl::Time now) {
  for (auto& [agent, host] : hosts_) host.last_heard = now;
}

void Scheduler::Expect(const std::string& agent, absl::Time now) { hosts_.try_emplace(agent, Host{.last_heard = now}); }

std::vector<Scheduler::Expiry> Scheduler::Expire(absl::Time now) {
  std::vector<Expiry> expired;
  for (const auto& [agent, host] : hosts_) {
    if (now - host.last_heard >= lease_timeout_) expired.push_back({.agent = agent, .leases = LeasesOf(agent)});
  }
  for (const auto& [agent, leases] : expired) {
    for (const Lease& lease : leases) End(lease.attempt);
    for (auto& [job, environments] : environments_) {
      for (auto& [environment, hosts] : environments) {
        const auto host = hosts.find(agent);
        if (host != hosts.end() && host->second == Preparation::kReady) hosts.erase(host);
      }
    }
    hosts_.erase(agent);
    idle_may_have_work_ = true;
  }
  return expired;
}

std::vector<Lease> Scheduler::Dispatch() {
  if (std::exchange(idle_may_have_work_, false)) freed_.merge(idle_);
  std::erase_if(freed_, [&](const Place& place) { return !IsFree(place); });
  std::vector<Lease> granted;
  // Hosts that are ready choose first, so that none prepares for a task that another could start now.
  for (const Pass pass : {Pass::kTasksOnly, Pass::kTasksAndPrepares}) {
    for (auto place = freed_.begin(); place != freed_.end();) {
      std::optional<Lease> lease = Offer(*place, pass);
      place = lease ? freed_.erase(place) : std::next(place);
      if (lease) granted.push_back(Grant(*lease));
    }
  }
  idle_.merge(freed_);
  freed_.clear();
  return granted;
}

bool Scheduler::IsFree(const Place& place) const {
  const auto host = hosts_.find(place.agent);
  return host != hosts_.end() && host->second.online && host->second.devices.contains(place.device) &&
         std::ranges::none_of(host->second.taken, [&](const auto& taken) { return taken.second == place.device; });
}

// Takes the task out of its queue, if there is one for this device.
std::optional<Lease> Scheduler::Offer(const Place& place, Pass pass) {
  const DeviceFacts& device = hosts_.at(place.agent).devices.at(place.device);
  const auto lease = [&](const Stage* stage, std::optional<TaskId> task) {
    return Lease{.attempt = new_attempt_id_(), .stage = stage->spec.id, .task = task, .place = place};
  };
  for (Stage* stage : order_) {
    if ((stage->fresh.empty() && stage->reruns.empty()) || !Matches(stage->spec.runner, device)) continue;
    const Preparation preparation = PreparationOf(stage->spec.id, place.agent);
    if (preparation == Preparation::kNone && NeedsAnotherHost(*stage)) {
      return pass == Pass::kTasksOnly ? std::nullopt : std::optional(lease(stage, std::nullopt));
    }
    if (preparation != Preparation::kReady) continue;

    const auto rerun =
        std::ranges::find_if(stage->reruns, [&](const Rerun& r) { return MayRerunOn(*stage, r, place); });
    if (rerun != stage->reruns.end()) {
      const TaskId task = rerun->task;
      stage->reruns.erase(rerun);
      return lease(stage, task);
    }
    if (!stage->fresh.empty()) {
      const TaskId task = stage->fresh.front();
      stage->fresh.pop_front();
      return lease(stage, task);
    }
  }
  return std::nullopt;
}

bool Scheduler::MayRerunOn(const Stage& stage, const Rerun& rerun, const Place& place) const {
  const Fitness here = FitnessFor(rerun, place.agent, hosts_.at(place.agent).devices.at(place.device));
  if (here == Fitness::kBest) return true;
  // A second opinion is not worth building an environment for, so only hosts that are ready count.
  for (const auto& [agent, host] : hosts_) {
    if (!host.online || PreparationOf(stage.spec.id, agent) != Preparation::kReady) continue;
    for (const auto& [id, device] : host.devices) {
      if (FitnessFor(rerun, agent, device) < here && Matches(stage.spec.runner, device)) return false;
    }
  }
  return true;
}

// Whether more tasks wait than the hosts that are preparing will have devices for.
bool Scheduler::NeedsAnotherHost(const Stage& stage) const {
  size_t coming = 0;
  for (const auto& [agent, preparation] : PreparationsOf(stage)) {
    if (preparation != Preparation::kUnderWay) continue;
    const Host& host = hosts_.at(agent);
    coming += host.devices.empty() ? 1 : FittingDevices(stage, host);
  }
  return stage.fresh.size() + stage.reruns.size() > coming;
}

Lease Scheduler::Grant(const Lease& lease) {
  hosts_[lease.place.agent].taken.emplace(lease.attempt, lease.place.device);
  if (lease.task) {
    ++stages_.at(lease.stage).running_tasks;
  } else {
    SetPreparation(lease.stage, lease.place.agent, Preparation::kUnderWay);
  }
  return leases_[lease.attempt] = lease;
}

void Scheduler::Restore(const Lease& lease, absl::Time now) {
  Expect(lease.place.agent, now);
  Grant(lease);
}

std::optional<Lease> Scheduler::Release(const std::string& agent, const AttemptId& attempt) {
  const auto host = hosts_.find(agent);
  if (host == hosts_.end()) return std::nullopt;
  std::erase_if(host->second.taken, [&](const auto& taken) {
    if (taken.first == attempt) freed_.insert({agent, taken.second});
    return taken.first == attempt;
  });
  const auto lease = leases_.find(attempt);
  if (lease == leases_.end() || lease->second.place.agent != agent) return std::nullopt;
  return End(attempt);
}

Lease Scheduler::End(const AttemptId& attempt) {
  Lease lease = std::move(leases_.extract(attempt).mapped());
  if (lease.task) {
    --stages_.at(lease.stage).running_tasks;
  } else {
    SetPreparation(lease.stage, lease.place.agent, Preparation::kNone);
  }
  return lease;
}

std::vector<Lease> Scheduler::LeasesOf(const std::string& agent) const {
  std::vector<Lease> leases;
  const auto host = hosts_.find(agent);
  if (host == hosts_.end()) return leases;
  for (const auto& [attempt, device] : host->second.taken) {
    const auto lease = leases_.find(attempt);
    if (lease != leases_.end() && lease->second.place == Place{agent, device}) leases.push_back(lease->second);
  }
  return leases;
}

}  // namespace harrow::scheduler
