#include "coordinator/scheduler/scheduler.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace harrow::scheduler {
namespace {

bool HoldsStage(const Lease& lease) {
  return lease.stage != 0 && lease.purpose != Purpose::kPrepare && lease.purpose != Purpose::kRetrial;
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
  return found.fresh.empty() && found.reruns.empty() && found.running_tasks == 0 &&
         std::ranges::none_of(reservations_, [&](const auto& entry) { return entry.second.stage == stage; });
}

std::vector<Lease> Scheduler::RemoveStage(StageId stage) {
  std::vector<Lease> ended;
  for (const auto& [attempt, lease] : leases_) {
    if (lease.stage == stage) ended.push_back(lease);
  }
  for (const Lease& lease : ended) End(lease.attempt);
  std::erase_if(reservations_, [&](const auto& entry) { return entry.second.stage == stage; });
  idle_may_have_work_ = true;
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
    if (may_help || (FittingDevices(found, agent) > 0 && (host.online || preparation != Preparation::kNone))) {
      seen.insert(preparation);
    }
  }
  if (seen.contains(Preparation::kReady) || seen.contains(Preparation::kUnderWay)) return false;
  return seen.contains(Preparation::kFailed) || seen == std::set{Preparation::kGivenUp};
}

size_t Scheduler::FittingDevices(const Stage& stage, const std::string& agent) const {
  return std::ranges::count_if(hosts_.at(agent).devices, [&](const auto& device) {
    return StandingOf(agent, device.first) != Standing::kQuarantined && Matches(stage.spec.runner, device.second);
  });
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
  hosts_[agent] = {.online = true, .last_heard = now, .taken = std::move(taken)};
  SetDevices(agent, std::move(devices));
  return differences;
}

void Scheduler::SetDevices(const std::string& agent, std::vector<DeviceFacts> devices) {
  CancelReservation(agent);
  Host& host = hosts_.at(agent);
  for (DeviceFacts& device : devices) {
    freed_.insert({agent, device.id});
    host.devices[device.id] = std::move(device);
  }
  idle_may_have_work_ = true;
}

void Scheduler::Disconnect(const std::string& agent) {
  if (const auto host = hosts_.find(agent); host != hosts_.end()) host->second.online = false;
  CancelReservation(agent);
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
    if (now - host.last_heard >= lease_timeout_) expired.push_back({.agent = agent});
  }
  for (auto& [agent, leases] : expired) leases = Forget(agent);
  return expired;
}

std::vector<Lease> Scheduler::Forget(const std::string& agent) {
  std::vector<Lease> leases = LeasesOf(agent);
  for (const Lease& lease : leases) End(lease.attempt);
  for (auto& [job, environments] : environments_) {
    for (auto& [environment, hosts] : environments) {
      const auto host = hosts.find(agent);
      if (host != hosts.end() && host->second == Preparation::kReady) hosts.erase(host);
    }
  }
  CancelReservation(agent);
  hosts_.erase(agent);
  idle_may_have_work_ = true;
  return leases;
}

std::vector<Lease> Scheduler::Dispatch() {
  if (std::exchange(idle_may_have_work_, false)) freed_.merge(idle_);
  std::erase_if(freed_, [&](const Place& place) { return !IsFree(place); });
  std::vector<Lease> granted;
  // Hosts that are ready choose first, so that none prepares for a task that another could start now.
  for (const Pass pass : {Pass::kTasksOnly, Pass::kTasksAndPrepares}) {
    for (auto place = freed_.begin(); place != freed_.end();) {
      // A lease that is alone takes its host's other devices with it.
      const std::optional<Lease> lease = taken_whole_.contains(place->agent) ? std::nullopt : Offer(*place, pass);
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
  return host != hosts_.end() && IsOpen(place.agent, host->second) && host->second.devices.contains(place.device) &&
         std::ranges::none_of(host->second.taken, [&](const auto& taken) { return taken.second == place.device; });
}

bool Scheduler::HasWorkFor(const Stage& stage, const DeviceFacts& device, Standing standing) const {
  if ((stage.fresh.empty() && stage.reruns.empty()) || !Matches(stage.spec.runner, device)) return false;
  return standing != Standing::kSuspect || !HasSoundDevice(stage);
}

// Takes the task out of its queue, if there is one for this device.
std::optional<Lease> Scheduler::Offer(const Place& place, Pass pass) {
  const Standing standing = StandingOf(place.agent, place.device);
  if (standing == Standing::kQuarantined) return std::nullopt;
  if (reservations_.contains(place.agent)) return OfferReserved(place);
  const DeviceFacts& device = hosts_.at(place.agent).devices.at(place.device);
  const bool awaits = standing == Standing::kAwaitingOpinion;
  bool is_held = awaits && opinions_under_way_.contains(place);
  const auto lease = [&](const Stage* stage, std::optional<TaskId> task, Purpose purpose) {
    return Lease{
        .attempt = new_attempt_id_(), .stage = stage->spec.id, .task = task, .place = place, .purpose = purpose};
  };
  for (Stage* stage : order_) {
    // Only from this stage on: the opinion itself waits for the stages before it.
    is_held = is_held || (awaits && HasOpinionQueued(*stage, place));
    if (!HasWorkFor(*stage, device, standing)) continue;
    const Preparation preparation = PreparationOf(stage->spec.id, place.agent);
    if (preparation == Preparation::kNone && NeedsAnotherHost(*stage)) {
      return pass == Pass::kTasksOnly ? std::nullopt : std::optional(lease(stage, std::nullopt, Purpose::kPrepare));
    }
    if (preparation != Preparation::kReady) continue;
    std::optional<Lease> rerun = OfferRerun(*stage, place);
    if (rerun || reservations_.contains(place.agent)) return rerun;
    if (!stage->fresh.empty() && !is_held) {
      const TaskId task = stage->fresh.front();
      stage->fresh.pop_front();
      return lease(stage, task, Purpose::kTask);
    }
  }
  return std::nullopt;
}

// Whether more tasks wait than the hosts that are preparing will have devices for.
bool Scheduler::NeedsAnotherHost(const Stage& stage) const {
  size_t coming = 0;
  for (const auto& [agent, preparation] : PreparationsOf(stage)) {
    if (preparation != Preparation::kUnderWay) continue;
    const Host& host = hosts_.at(agent);
    coming += host.devices.empty() ? 1 : FittingDevices(stage, agent);
  }
  return stage.fresh.size() + stage.reruns.size() > coming;
}

Lease Scheduler::GrantProbe(Lease probe) {
  probe.attempt = new_attempt_id_();
  return Grant(probe);
}

Lease Scheduler::Grant(const Lease& lease) {
  hosts_[lease.place.agent].taken.emplace(lease.attempt, lease.place.device);
  if (HoldsStage(lease)) ++stages_.at(lease.stage).running_tasks;
  if (lease.purpose == Purpose::kPrepare) SetPreparation(lease.stage, lease.place.agent, Preparation::kUnderWay);
  if (lease.is_alone) taken_whole_.insert(lease.place.agent);
  if (lease.after) opinions_under_way_.insert(*lease.after);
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
  if (reservations_.contains(agent)) idle_may_have_work_ = true;
  const auto lease = leases_.find(attempt);
  if (lease == leases_.end() || lease->second.place.agent != agent) return std::nullopt;
  return End(attempt);
}

Lease Scheduler::End(const AttemptId& attempt) {
  Lease lease = std::move(leases_.extract(attempt).mapped());
  if (HoldsStage(lease)) --stages_.at(lease.stage).running_tasks;
  if (lease.purpose == Purpose::kPrepare) SetPreparation(lease.stage, lease.place.agent, Preparation::kNone);
  if (lease.is_alone) taken_whole_.erase(lease.place.agent);
  if (lease.after) opinions_under_way_.erase(opinions_under_way_.find(*lease.after));
  if (lease.is_alone || lease.after) idle_may_have_work_ = true;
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
